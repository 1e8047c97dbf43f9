-- misc.memprof.snapshot: what it writes, where it can be called, and what it leaves alone.
local heap = require "support.heap"
local t = require "support"

local BIG = 100000
local HELPERS = [[local ffi, new = require "ffi", require "table.new"; ]]
  .. [[local function big() return new(12500, 0) end ]]

local function retained(file, path)
  return heap.at(file, path).retained_bytes
end

describe("a snapshot", function()
  it("adds up to the VM's count with every kind of object and buffer", function()
    local file, result = heap.take(HELPERS .. [[
      local buffer = require "string.buffer"
      local outgrown = { 1, 2, 3 }
      for i = 4, 100 do outgrown[i] = i end
      local open = {}
      keep = { outgrown, function() return open end, coroutine.create(print), newproxy(true),
        buffer.new(5000), buffer.new():set("borrowed"), ffi.new("int[?]", 100), 1ULL,
        ffi.new("struct __attribute__((aligned(64))) { int x; }"), ffi.typeof("int"),
        ffi.cast("int (*)(int)", function() end), ffi.gc(ffi.new("int[1]"), print), io.stdout }
      for i = 1, 1000 do keep.last = { i } end
      collectgarbage("stop")
      SNAPSHOT("first") -- which may grow the stack
      local count = collectgarbage("count")
      SNAPSHOT("heap")
      print(count * 1024, collectgarbage("count") * 1024)]])
    local before, after = result.stdout:match("(%d+)%s+(%d+)")
    local report = heap.json(file)
    assert.equal(before, after)
    assert.equal(tonumber(before), report.heap_bytes)
    for _, kind in ipairs { "string", "table", "function", "upvalue", "cdata", "userdata",
      "coroutine",
      "prototype", "trace" } do
      assert.is_truthy(heap.find(report.kinds, "name", kind), kind)
    end
    for _, name in ipairs { "VM state", "string table", "compiler buffers", "C type table" } do
      assert.is_truthy(heap.find(report.internals, "name", name), name)
    end
  end)

  it("names every kind of reference, and each path leads back to its holder", function()
    local file = heap.take(HELPERS .. [[
      keys = { name = big(), ["a b"] = big(), ["end"] = big(), [0] = big(), [-3] = big(),
        [1.5] = big(),
        [true] = big(), ['q"\n\255é'] = big(), [("long"):rep(200)] = big(), big() }
      meta = setmetatable({}, big())
      do local sessions = big(); function handler() return sessions end end
      sandboxed = setfenv(function() end, big())
      local function work(argument) local waiting = big()
        coroutine.yield() return waiting, argument end
      co = coroutine.create(work)
      coroutine.resume(co, big())
      proxy = newproxy(true)
      getmetatable(proxy).state = big()
      package.loaded["a.b"] = { cache = big() }
      debug.getregistry().stash = big()
      do
        local finalized = big()
        resource = ffi.gc(ffi.new("int[1]"), function() return finalized end)
      end
      local top = big()
      collectgarbage()]])
    local holders = heap.json("--limit=0", file).holders
    for _, path in ipairs { "keys.name", "meta > metatable", "handler > upvalue sessions",
      "sandboxed > environment", "co > local waiting (in work)", "co > local argument (in work)",
      "proxy > metatable.state", 'package.loaded["a.b"].cache', "registry.stash",
      "main thread > local top", 'keys["a b"]', 'keys["end"]', 'keys["q\\"\\010\\255é"]',
        "keys[true]",
      'keys["' .. ("long"):rep(16) .. '"...]' } do
      assert.is_truthy(heap.find(holders, "path", path), path)
    end
    for _, holder in ipairs(holders) do
      if holder.address then assert.equal(holder.address, heap.at(file, holder.path).address) end
    end
    for _, path in ipairs { "keys[0]", "keys[1]", "keys[-3]", "keys[1.5]", "FFI finalizers" } do
      assert.is_true(retained(file, path) > BIG, path)
    end
  end)

  it("lets a weak table retain its strings and its strong side only", function()
    local file = heap.take(HELPERS .. [[
      collectgarbage("stop")
      local function fill()
        local function weak(mode, key, value)
          return setmetatable({ [key] = value }, { __mode = mode }) end
        values, keys, both = weak("v", 1, big()), weak("k", big(), 1), weak("kv", big(), big())
        strong_value, strong_key = weak("k", {}, big()), weak("v", big(), {})
        text = weak("v", 1, ("x"):rep(100000))
      end
      coroutine.wrap(fill)()]])
    for path, holds in pairs { values = false, keys = false, both = false, strong_value = true,
      strong_key = true, text = true } do
      assert.equal(holds, retained(file, path) > BIG, path)
    end
    local report = heap.json("--path", "values[1]", file)
    assert.equal(0, report.holders[1].retained_bytes)
    assert.is_truthy(heap.find(report.findings, "id", "unreachable"))
    assert.is_true(report.garbage_bytes > 4 * BIG)
  end)

  it("holds no string's contents but keys and, on request, previews", function()
    local file, result = heap.take([[
      keep = { visible_key = "hunter" .. 2 .. ("x"):rep(100),
        loadstring("return 'sec" .. "ret source'") }
      SNAPSHOT("heap") SNAPSHOT("previews", { previews = 8 }) SNAPSHOT("again")]])
    for _, bytes in ipairs { t.read(file), t.read(result.dir .. "/again") } do
      assert.is_truthy(bytes:find("visible_key", 1, true))
      assert.is_nil(bytes:find("hunter", 1, true))
      assert.is_nil(bytes:find("ret source", 1, true))
    end
    assert.equal('"hunter2x"...', heap.at(result.dir .. "/previews", "keep.visible_key").detail)
    assert.is_nil(t.read(result.dir .. "/previews"):find("hunter2xx", 1, true))
    assert.equal("600\n", t.ok({ "stat", "-c%a", file }).stdout)
  end)

  it("runs no finalizer, and counts what waits for one", function()
    local file = heap.take(HELPERS .. [[
      local ran = 0
      collectgarbage("stop")
      coroutine.wrap(function()
        for _ = 1, 300 do
          getmetatable(newproxy(true)).__gc = function() ran = ran + 1 end
          ffi.gc(ffi.new("char[100]"), function() ran = ran + 1 end)
        end
      end)()
      repeat collectgarbage("step") collectgarbage("stop") until ran > 0
      local before = ran
      SNAPSHOT("heap")
      assert(ran == before and ran < 600)]], { jit = "off" })
    assert.is_truthy(heap.json("--path", "awaiting finalizer", file).holders[1].address)
  end)

  it("can be taken wherever Lua code runs", function()
    local _, result = heap.take(HELPERS .. [[
      coroutine.wrap(function(...) local inner = big()
        coroutine.wrap(SNAPSHOT)("coroutine") end)(1, {})
      getmetatable(newproxy(true)).__gc = function() SNAPSHOT("finalizer") end
      collectgarbage()
      local pieces = { "local a, b = {}, 'text' local function f() return a end ", "return f" }
      assert(load(function()
        if #pieces == 1 then assert(load(function() SNAPSHOT("loader") end)) end
        return table.remove(pieces, 1)
      end))
      debug.sethook(function() debug.sethook() SNAPSHOT("hook") end, "l")
      xpcall(error, function() SNAPSHOT("handler") end)
      local _ = setmetatable({}, { __index = function() SNAPSHOT("metamethod") end }).x
      ffi.cast("void (*)(void)", function() SNAPSHOT("callback") end)()
      for _, event in ipairs { "record", "trace", "texit" } do
        local function listen() SNAPSHOT(event) end
        jit.attach(listen, event)
        loadstring("for i = 1, 100 do last = { i } end")()
        jit.attach(listen)
      end
      local function overflow() return 1 + overflow() end
      local failed = coroutine.create(overflow)
      coroutine.resume(failed)
      SNAPSHOT("overflow", { compress = 1 })]])
    for name in ([[coroutine finalizer loader hook handler metamethod callback record trace texit
      overflow]]):gmatch("%S+") do
      heap.json(result.dir .. "/" .. name)
    end
    assert.is_truthy(heap.find(heap.json(result.dir .. "/loader").internals,
      "name", "parser buffers"))
    assert.matches("local inner", heap.json(result.dir .. "/coroutine").holders[1].path)
  end)

  it("survives the half-made garbage of failed loads", function()
    local file = heap.take([[
      collectgarbage("stop")
      local constants = {}
      for i = 1, 65537 do constants[i] = ("x=%d.5"):format(i) end
      assert(not loadstring(table.concat(constants, " ")))
      assert(not loadstring(
        "local function f() return 'a' end local function g() return f end end"))
      local dump = string.dump(function() local a = {}
        return function() return a, "text", { 1 } end end)
      assert(not loadstring(dump .. "junk"))]])
    assert.is_truthy(heap.find(heap.json(file).kinds, "name", "prototype").garbage_bytes > 0)
  end)

  it("reports bad arguments and failed writes, and keeps the file that was there", function()
    local _, result = heap.take([[
      local snapshot = misc.memprof.snapshot
      print(snapshot())
      print(snapshot({}))
      print(snapshot(""))
      print(snapshot("heap", { previews = 1000 }))
      print(snapshot("missing/heap"))
      print(snapshot("/dev/full"))
      assert(misc.memprof.start("out.bin"))
      print(snapshot("out.bin"))
      assert(misc.memprof.stop())
      SNAPSHOT("heap.%p")]])
    local errors = {}
    for number in result.stdout:gmatch("nil\t[^\n]+\t(%d+)\n") do
      errors[#errors + 1] = tonumber(number)
    end
    assert.same({ 22, 22, 2, 22, 2, 28, 16 }, errors)
    assert.is_true(t.top(result.dir .. "/out.bin").complete)

    t.write(result.dir .. "/old", "earlier")
    local limited = t.ok(("ulimit -f 1; %s -e 'print(misc.memprof.snapshot(\"old\"))'")
      :format(t.luajit),
      { cwd = result.dir })
    assert.matches("File too large", limited.stdout)
    assert.equal("earlier", t.read(result.dir .. "/old"))
    assert.matches("^heap%.%d+\nold\nout%.bin\nscript%.lua\n$", t.ok({ "ls", result.dir }).stdout)
  end)
end)
