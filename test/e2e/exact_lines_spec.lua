-- Allocations in compiled code. generated_spec.lua mixes these situations at random.
local annotated = require "support.annotated"
local events = require "support.events"
local t = require "support"

local KEEP = [[local keep = require("table.new")(4100, 0) ]]

-- Every annotated line that allocates must do most of it in a trace, or the test proves nothing.
local function assert_mostly_compiled(file, source)
  local compiled = events.sum(events.read(file), function(entry)
    return entry.compiled and table.concat(entry.frames, " "):match("script%.lua:%d+") or nil
  end)
  for number, line in ipairs(require("pl.stringx").splitlines(source)) do
    local expected = tonumber(line:match("%-%- allocs: (%d+)$")) or 0
    assert.is_true((compiled["script.lua:" .. number] or 0) >= expected / 2,
      "line " .. number .. " was not compiled")
  end
end

local function check(source)
  for _, jit in ipairs { "on", "eager" } do
    for _, depth in ipairs { 0, 16 } do
      local _, file = annotated.check(KEEP .. source, { jit = jit, start = { stack = depth } })
      if jit == "eager" and depth == 0 then assert_mostly_compiled(file, source) end
    end
  end
end

local SITUATIONS = {
  ["a root trace and its side traces"] = [[
    START() for i = 1, 3000 do -- allocs: 0
      keep[0] = {} -- allocs: 3000
      if i % 3 == 0 then
        keep[i] = { i } -- allocs: 1000
      elseif i % 5 == 0 then
        keep[i] = "side" .. i -- allocs: 400
      end
    end]],
  ["inlined functions"] = [[
    local function inner(i)
      return { i } -- allocs: 2000
    end
    local function outer(i)
      keep[i] = inner(i) -- allocs: 0
      return "outer" .. i -- allocs: 1000
    end
    START() for i = 1, 1000 do
      keep[i + 1000] = outer(i) -- allocs: 0
      keep[i + 2000] = inner(i) -- allocs: 0
    end]],
  ["an unrolled inner loop"] = [[
    START() for i = 1, 1000 do
      for j = 0, 1 do -- allocs: 0
        keep[i + j * 1000] = {} -- allocs: 2000
      end
      keep[i + 2000] = { i } -- allocs: 1000
    end]],
  ["stitched traces"] = [[
    START() for i = 1, 1000 do
      keep[i] = "a" .. i -- allocs: 1000
      local routine = coroutine.running()
      keep[i + 1000] = {} -- allocs: 1000
      local seconds = os.time()
      keep[i + 2000] = { routine, seconds } -- allocs: 1000
    end]],
  metamethods = [[
    local object = setmetatable({}, {
      __index = function(_, i) return { i } end, -- allocs: 1000
      __newindex = function(_, i) keep[i + 3000] = {} end, -- allocs: 1000
      __add = function(_, i) return "sum" .. i end, -- allocs: 1000
      __call = function(_, i) return { i } end, -- allocs: 1000
    })
    START() for i = 1, 1000 do
      keep[i], keep[i + 1000], keep[i + 2000] = object[i], object + i, object(i) -- allocs: 0
      object[i] = true -- allocs: 0
    end]],
  ["the rest of a concatenation, after its metamethod"] = [[
    local object = setmetatable({}, { __concat = function() return "!" end }) -- allocs: 0
    START() for i = 1, 1000 do
      keep[i] = "a" .. i .. "b" .. object -- allocs: 1000
    end]],
  ["tail calls to built-ins"] = [[
    local function label(i)
      return string.format("label%d", i) -- allocs: 0
    end
    local function relay(i) return label(i) end -- allocs: 0
    START() for i = 1, 1000 do
      keep[i] = label(i) -- allocs: 1000
      keep[i + 1000] = relay(-i) -- allocs: 1000
    end]],
  ["a trace that starts in a function with a tail call"] = [[
    local function label(i)
      return string.format("label%d", i) -- allocs: 0
    end
    local function callers()
      for i = 1, 1000 do
        keep[i] = label(i) -- allocs: 1000
        keep[i + 1000] = label(-i) -- allocs: 1000
      end
    end
    for i = 2000, 3000 do keep[0] = label(i) local _ = function() end end
    START() callers()]],
  ["a trace that returns to a lower frame"] = [[
    local function descend(depth)
      if depth == 0 then return false end
      local below = descend(depth - 1)
      return { below } -- allocs: 3000
    end
    START() for i = 1, 300 do
      keep[i] = descend(10) -- allocs: 0
      keep[i + 300] = "after" .. i -- allocs: 300
    end]],
  ["FFI objects"] = [[
    local ffi = require "ffi"
    local point, bytes = ffi.typeof("struct { double x; }"), ffi.typeof("char[?]")
    START() for i = 1, 1000 do
      keep[i] = point(i) -- allocs: 1000
      keep[i + 1000] = bytes(i) -- allocs: 1000
      keep[i + 2000] = 1LL + i -- allocs: 1000
    end]],
  ["string buffers"] = [[
    local buffer = require "string.buffer"
    local buffers = {} for i = 1, 1000 do buffers[i] = buffer.new() end
    START() for i = 1, 1000 do
      buffers[i]:put("text", i) -- allocs: 1000
      keep[i] = buffers[i]:tostring() -- allocs: 1000
      keep[i + 1000] = buffer.encode(i + 0.5) -- allocs: 1000
    end]],
  ["traces compiled before the start"] = [[
    local function run()
      for i = 1, 1000 do
        keep[i] = {} -- allocs: 1000
        if i % 2 == 0 then keep[i + 1000] = { i } end -- allocs: 500
      end
    end
    run() run() START() run()]],
  ["traces whose numbers others had before a flush"] = [[
    local function first()
      for i = 1, 1000 do keep[i] = {} end -- allocs: 3000
    end
    local function second()
      for i = 1, 500 do keep[i] = {} end -- allocs: 1500
    end
    START() first() jit.flush() second() jit.flush() first() second()
    jit.flush() second() first()]],
}

describe("an allocation is charged to its own line in", function()
  for name, source in pairs(SITUATIONS) do
    it(name, function() check(source) end)
  end
end)

describe("an object that the compiler sank", function()
  local function made(source, options)
    return t.allocs(annotated.check(KEEP .. source, options), 2)
  end

  it("costs nothing", function()
    local source = [[local sum = 0 START() for i = 1, 1e5 do
      local pair = { i, i }
      sum = sum + pair[1] -- allocs: 0
    end]]
    assert.is_true(made(source) < 100)
    assert.equal(1e5, made(source, { jit = "off" }))
  end)

  for what, constructor in pairs { table = "{ i }", ["template table"] = "{ 1, 2 }",
    cdata = "point(i)", ["boxed integer"] = "1LL + i" } do
    for how, every in pairs { ["an exit"] = 5000, ["a side trace"] = 20 } do
      it(("is its constructor's when a %s is rebuilt by %s"):format(what, how), function()
        local source = ([[local point = require("ffi").typeof("struct { int x; }") local function
          new(i) local object = %s return object end
          local function run() for i = 1, 20000 do -- allocs: 0
            local object = new(i) -- allocs: 0
            if i %% %d == 0 then -- allocs: 0
              keep[i / %d] = object -- allocs: 0
            end
          end end START() run()]]):format(constructor, every, every)
        for _, depth in ipairs { 0, 16 } do
          local count = made(source, { start = { stack = depth } })
          assert.is_true(count >= 20000 / every and count < 20000 / every + 1500, count)
        end
      end)
    end
  end
end)

describe("the memory of", function()
  it("the compiler is a row of its own", function()
    local source = [[local sum = 0 START()
      for i = 1, 1000 do sum = sum + (i % 2 == 0 and i or 1) end -- allocs: 0]]
    local profile = annotated.check(source)
    local row = t.row(profile, "JIT compiler")
    assert.is_nil(row.line)
    assert.is_true(row.allocs > 0)
    assert.equal(profile.total.allocs, row.allocs)
    assert.is_nil(t.row(annotated.check(source, { jit = "off" }), "JIT compiler"))
  end)

  it("the parser goes to the load or require that ran it", function()
    local code = "local function a() end local function b() end return 1"
    local file = t.record(([[local code = %q START()
      local chunk = loadstring(code)
      local module = require "module"
      local file = loadfile "module.lua"]]):format(code), { files = { ["module.lua"] = code } })
    assert.same({ ["script.lua:2"] = 3, ["script.lua:3"] = 3, ["script.lua:4"] = 3 },
      events.sum(events.read(file), function(entry)
        return entry.kind == "prototype" and entry.stack or nil
      end))
  end)
end)

describe("recording", function()
  local LOOP = KEEP .. [[
    local util = require "jit.util"
    local function run() for i = 1, 1000 do keep[i] = i % 2 == 0 and { i } or "s" .. i end end
    local function traces(describe)
      local list = {}
      while util.traceinfo(#list + 1) do list[#list + 1] = describe(#list + 1) end
      assert(#list >= 2)
      return table.concat(list, "\n")
    end
    jit.off(true, true) jit.on(run)
  ]]

  it("neither flushes nor patches a trace when it starts and stops", function()
    t.record(LOOP .. [[
      run() run() run()
      local before = traces(util.tracemc)
      START() assert(traces(util.tracemc) == before)
      run()
      STOP() assert(traces(util.tracemc) == before)]], { start = { stack = 16 } })
  end)

  it("does not change what the compiler makes", function()
    t.record(LOOP .. [[
      local function shape(number)
        local words = { #util.tracemc(number) }
        for ref = 1, util.traceinfo(number).nins do
          words[ref + 1] = table.concat({ util.traceir(number, ref) }, ",", 1, 4)
        end
        return table.concat(words, " ")
      end
      local function compile()
        jit.off() jit.flush() jit.on() -- resets the hot counters too
        run()
        return traces(shape)
      end
      compile()
      local plain = compile()
      START() local recorded = compile()
      assert(recorded == plain, plain .. "\n" .. recorded)]], { jit = "eager" })
  end)
end)

describe("stripped bytecode", function()
  for _, jit in ipairs { "off", "eager" } do
    it("is reported by function, and the report says so, with the JIT " .. jit, function()
      local file = t.record(KEEP .. [==[
        local run = loadstring(string.dump(loadstring([[local keep = ...
          local function few() for i = 1, 100 do keep[i] = {} end end
          local function many() for i = 1, 150 do keep[i] = {}
            keep[i + 150] = {} end end
          return function() few() many() end]]), true), "=stripped")(keep)
        START() run()]==], { jit = jit })
      local counts = {}
      for _, row in ipairs(t.top(file).rows) do
        if row.allocs > 0 and row.name ~= "JIT compiler" then
          assert.is_nil(row.line)
          counts[#counts + 1] = row.allocs
        end
      end
      assert.same({ 300, 100 }, counts)
      local report = t.ok { t.memprof, "top", file }
      assert.matches("stripped bytecode", (report.stdout .. report.stderr):lower())
    end)
  end
end)
