-- `luajit-memprof run` with scripts and plain commands.
local hosts = require "support.hosts"
local path = require "pl.path"
local socket = require "socket"
local t = require "support"

local LEAK = [[local kept = {}
for i = 1, 1000 do kept[i] = { i } end
for i = 1, 1000 do LAST = { i } end
]]

-- In a VM that is left open, the leak checker misses LuaJIT's biased pointer to its IR buffer.
local UNCLOSED = { env = { LSAN_OPTIONS = "detect_leaks=0" } }

-- Runs `source` as script.lua, after these options. Returns the result, and the folder.
local function run(source, ...)
  local folder = t.tempdir { ["script.lua"] = source }
  local words = { "run", ... }
  words[#words + 1] = "script.lua"
  return hosts.memprof(folder, words, source:find("os.exit(0)", 1, true) and UNCLOSED), folder
end

local function top(folder, name)
  return t.top(folder .. "/" .. (name or "memprof.bin"))
end

local function busy_for(seconds)
  return ("local stop = os.clock() + %g while os.clock() < stop do LAST = {} end\n"):format(seconds)
end

describe("run SCRIPT", function()
  it("passes on arguments, input, output and the exit status, and names the file", function()
    local folder = t.tempdir { ["script.lua"] = [[
      print(arg[0], #arg, ...) io.write(io.read("*a")) io.stderr:write("oops\n") os.exit(7)]] }
    local result = hosts.memprof(folder, { "run", "script.lua", "-o", "--", "a b" },
      { stdin = "typed", env = UNCLOSED.env })
    assert.same({ 7, "script.lua\t3\t-o\t--\ta b\ntyped" }, { result.status, result.stdout })
    assert.matches("^oops\nluajit%-memprof: the recording is in memprof.bin", result.stderr)
    assert.equal("rw-------", require("lfs").attributes(folder .. "/memprof.bin").permissions)
    assert.equal(64, top(folder).files[1].stack)
  end)

  for ending, last_line in pairs {
    ["its last line"] = "",
    ["os.exit"] = "os.exit(0)",
    ["os.exit that closes the VM"] = "os.exit(0, true)",
    ["os.exit in a coroutine"] = "coroutine.wrap(function() os.exit(0) end)()",
    ["an error"] = "KEPT = kept error('failed')",
    ["a return"] = "KEPT = kept return",
    ["a finalizer that throws"] = "getmetatable(newproxy(true)).__gc = function() error() end",
  } do
    it("collects garbage, but not what the script holds, after " .. ending, function()
      local result, folder = run(LEAK .. last_line)
      local profile = top(folder)
      assert.equal(ending == "an error" and 1 or 0, result.status)
      assert.is_true(profile.complete and profile.collected)
      assert.equal(1001, t.row(profile, 2).live_blocks)
      assert.equal(1, t.row(profile, 3).live_blocks)
    end)
  end

  it("reads the script from standard input, or from bytecode", function()
    local folder = t.tempdir { ["script.lua"] = "require 'module'\nKEPT = {}",
      ["module.lua"] = "local _" }
    hosts.ok(folder, { "run", "-" }, { stdin = "\nKEPT = {}" })
    assert.equal(1, t.allocs(top(folder), "stdin:2"))
    t.ok({ t.luajit, "-e",
      "io.open('script.bc', 'w'):write(string.dump(loadfile 'script.lua'))" },
      { cwd = folder })
    hosts.ok(folder, { "run", "script.bc" })
    assert.equal(1, t.allocs(top(folder), 2))
  end)

  it("keeps its settings from the script and the script's children", function()
    local result, folder = run [[os.execute("env; " .. arg[-1] .. " -e 'x = {}'")]]
    t.assert_has(result.stdout, "PATH=")
    t.assert_lacks(result.stdout, "LUAJIT_MEMPROF")
    assert.same({ "memprof.bin" }, hosts.files(folder, "bin"))
  end)

  it("gives a forked child a file of its own", function()
    local result, folder = run [[
      local ffi = require "ffi" ffi.cdef "int fork(void); int wait(int *);"
      local child = ffi.C.fork()
      if child == 0 then KEPT = {} else ffi.C.wait(nil) io.write(child) end]]
    assert.equal(1, t.allocs(top(folder, "memprof.bin." .. result.stdout), 3))
    t.assert_has(result.stderr, "2 recordings")
  end)

  it("makes way for the script's own recording", function()
    local result, folder = run(
      "A = {}\nassert(misc.memprof.start('own.bin'))\nB = {}\nassert(misc.memprof.stop())")
    assert.equal(0, result.status)
    assert.same({ 1, 0 }, { t.allocs(top(folder), 1), t.allocs(top(folder), 3) })
    assert.equal(1, t.allocs(top(folder, "own.bin"), 3))
  end)

  it("passes on a signal, and dies by the one that the script dies by", function()
    local script = "io.open('ready', 'w'):close() for _ = 1, 6000 do os.execute('sleep 0.01') end"
    local folder = t.tempdir { ["script.lua"] = script }
    local result = t.run(t.quote(t.memprof) .. [[ run script.lua &
      for i in $(seq 3000); do [ -e ready ] && break; sleep 0.02; done
      kill -TERM $!; wait $!]], { cwd = folder })
    assert.equal(128 + 15, result.status)
    t.assert_has(result.stderr, "ended by a signal (Terminated)")
  end)

  it("finishes the file after an interrupt", function()
    local result, folder = run [[
      local ffi = require "ffi" ffi.cdef "int getppid(void);" jit.off()
      io.popen("kill -INT " .. ffi.C.getppid())
      local stop = os.time() + 60 while os.time() < stop do end]]
    t.assert_has(result.stderr, "interrupted!")
    assert.is_true(top(folder).complete)
  end)

  it("ends at --max-size with a whole file, and says so", function()
    local result, folder = run("for i = 1, 1e6 do LAST = ('x'):rep(math.random(300)) .. i end",
      "--max-size", "256 kib")
    assert.equal(0, result.status)
    t.assert_has(result.stderr, "ended early, at --max-size")
    assert.is_true(top(folder).complete and path.getsize(folder .. "/memprof.bin") <= 256 * 1024)
  end)

  it("says why a file could not be written, and lets the script finish", function()
    local result = run("print 'done'", "-o", "/dev/full")
    assert.same({ 0, "done\n" }, { result.status, result.stdout })
    t.assert_has(result.stderr, "cannot write /dev/full: No space left")
  end)

  for _, sample in ipairs { "0", "1G" } do
    it("records only the window of --duration, with --sample " .. sample, function()
      local started = socket.gettime()
      local result, folder = run([[local stop = os.time() + 60
        while misc.memprof.is_running() and os.time() < stop do LAST = {} end
        AFTER = {} print(os.time() < stop)]], "--duration", "300ms", "--sample", sample)
      assert.is_true(socket.gettime() - started > 0.28)
      assert.equal("true\n", result.stdout)
      local profile = top(folder)
      assert.is_true(profile.complete and profile.collected)
      assert.is_nil(t.row(profile, 3))
    end)
  end
end)

describe("run --snapshot", function()
  it("finds what a top-level local holds, and leaks uses it", function()
    local _, folder = run(LEAK, "--snapshot", "heap.snap")
    t.assert_has(hosts.json(folder, "heap", "heap.snap").holders[1].path, "kept")
    t.assert_has(hosts.json(folder, "leaks", "memprof.bin").holders[1].path, "kept")
  end)

  for name, options in pairs { ["every event"] = {}, samples = { "--sample", "1G" },
    nothing = { "--paused" } } do
    for _, mode in ipairs { "on", "off" } do
      it(("takes one at a size of the heap, recording %s, JIT %s"):format(name, mode), function()
        local result, folder = run(("jit.%s() collectgarbage('stop')"):format(mode) .. [[
          for i = 1, 6e4 do LIST = { LIST } end print(collectgarbage("isrunning"))]],
          "--snapshot", "heap.snap", "--snapshot-over", "2M", unpack(options))
        assert.equal("false\n", result.stdout)
        local over = hosts.json(folder, "heap", "heap.snap.over").heap_bytes - 2 * 2 ^ 20
        assert.is_true(over > 0 and over < 1024, over)
      end)
    end
  end

  it("takes one at each interval, from a compiled loop, and the books still balance", function()
    local _, folder = run(busy_for(0.2), "--snapshot", "heap.snap", "--snapshot-every", "20ms")
    for _, name in ipairs { "heap.snap.t1", "heap.snap.t2", "heap.snap" } do
      local heap = hosts.json(folder, "heap", name)
      assert.equal(heap.heap_bytes, heap.object_bytes + heap.internal_bytes)
    end
    local profile = top(folder)
    assert.equal(profile.heap.end_bytes,
      profile.heap.start_bytes + profile.total.allocated_bytes - profile.total.freed_bytes)
  end)
end)

describe("run -- COMMAND", function()
  it("gives the first VM the file, whichever process makes it, and numbers the rest", function()
    local folder = t.tempdir { ["sub/script.lua"] = LEAK }
    local result = hosts.ok(folder, { "run", "-o", "100%.bin", "--", "sh", "-c",
      "cd sub; luajit -joff script.lua; luajit -e 'x = {}'; true" })
    assert.equal(1001, t.row(top(folder, "100%.bin"), 2).live_blocks)
    assert.equal(1, #hosts.files(folder, "^100%%%.bin%.%d+$"))
    t.assert_has(result.stderr, "2 recordings are in 100%.bin 100%.bin.")
  end)

  it("puts the process id in place of %p, and tells earlier files apart", function()
    local folder = t.tempdir { ["w.1.bin"] = "old" }
    t.ok({ "touch", "-d", "yesterday", "w.1.bin" }, { cwd = folder })
    local result = hosts.ok(folder, { "run", "-o", "w.%p.bin", "--", "sh", "-c",
      "luajit -e 'x = 1'; luajit -e 'x = 2'" })
    assert.equal(3, #hosts.files(folder, "^w%.%d+%.bin$"))
    t.assert_has(result.stderr, "w.1.bin is from an earlier run")
  end)

  it("collects, without running finalizers, in a host that exits with its VM open", function()
    local folder = t.tempdir()
    local result = hosts.ok(folder, { "run", "--snapshot", "s", "--", t.host "embedding", "exit" },
      UNCLOSED)
    assert.equal("", result.stdout)
    assert.equal(1, t.row(top(folder), "scene:3").live_blocks)
    assert.is_true(hosts.json(folder, "heap", "s").heap_bytes > 0)
  end)

  it("overrides a search path that is built into the host", function()
    hosts.need "gcc"
    local folder = t.tempdir {
      ["other.c"] = "void *luaL_newstate(void) { return 0; }",
      ["host.c"] = "void *luaL_newstate(void); int main(void) { return !luaL_newstate(); }" }
    t.ok([[gcc -shared -Wl,-soname,libluajit-5.1.so.2 -o libluajit-5.1.so.2 other.c &&
      gcc -o host host.c libluajit-5.1.so.2 -Wl,--disable-new-dtags,-rpath,"$PWD" && ! ./host]],
      { cwd = folder })
    hosts.ok(folder, { "run", "--", "./host" })
    assert.is_true(top(folder).complete)
  end)

  it("says so if the command made no VM, and keeps the older file #tools", function()
    local folder = t.tempdir { ["memprof.bin"] = "old" }
    t.ok({ "touch", "-d", "yesterday", "memprof.bin" }, { cwd = folder })
    local result = hosts.memprof(folder, { "run", "--", "sh", "-c", "exit 3" })
    assert.equal(3, result.status)
    t.assert_has(result.stderr, "sh never made a LuaJIT VM")
    assert.equal("old", t.read(folder .. "/memprof.bin"))
  end)

  it("says so if the command is statically linked, wholly or with its Lua #once", function()
    local folder = t.tempdir { ["host.c"] = "int main(void) { return 0; }" }
    t.ok({ "gcc", "-static", "-o", "host", "host.c" }, { cwd = folder })
    t.assert_has(hosts.ok(folder, { "run", "--", "./host" }).stderr, "./host is statically linked,")
    t.assert_has(hosts.ok(folder, { "run", "--", "lua5.1", "-v" }).stderr,
      "statically linked with its Lua")
  end)

  it("names the command that builds the branch which a host needs #once", function()
    local folder = t.tempdir { ["host.c"] = "int ngx_cycle; int main(void) { return 0; }",
      ["lib/libluajit-5.1.so.2"] = "" }
    t.ok("gcc -o host host.c && mkdir bin && cp " .. t.quote(t.memprof) .. " bin", { cwd = folder })
    local result = t.run({ "bin/luajit-memprof", "run", "--", "./host" }, { cwd = folder })
    assert.equal(2, result.status)
    t.assert_has(result.stderr, "make LUAJIT=luajit2")
  end)
end)

describe("the settings of run", function()
  it("are refused with a reason, before anything runs #tools", function()
    local folder = t.tempdir { ["script.lua"] = "print 'ran'" }
    for expected, words in pairs {
      ["give a script"] = {},
      ["missing.lua: cannot read it"] = { "missing.lua" },
      ["put -- before it"] = { "sh" },
      ["leave out the --"] = { "--", "script.lua" },
      ["also an input"] = { "-o", "./script.lua", "script.lua" },
      ["no/x: cannot write it"] = { "-o", "no/x", "script.lua" },
      ["standard output is the program's"] = { "-o", "-", "script.lua" },
      ["from 0 to 256"] = { "--stack", "257", "script.lua" },
      ["--sample cannot be '1,5M'"] = { "--sample", "1,5M", "script.lua" },
      ["--duration cannot be '0'"] = { "--duration", "0", "script.lua" },
      ["needs --snapshot"] = { "--snapshot-over", "1G", "script.lua" },
      ["different files"] = { "--snapshot", "./memprof.bin", "script.lua" },
    } do
      local result = hosts.memprof(folder, { "run", unpack(words) })
      assert.same({ 2, "" }, { result.status, result.stdout })
      t.assert_has(result.stderr, expected)
    end
    assert.same({ "script.lua" }, hosts.files(folder, ""))
  end)

  it("record nothing if one is spoilt on the way", function()
    local result = t.lua("print 'ran'",
      { env = { LUAJIT_MEMPROF_OUTPUT = "out.bin", LUAJIT_MEMPROF_STACK = "9999" } })
    assert.equal("ran\n", result.stdout)
    t.assert_has(result.stderr, "LUAJIT_MEMPROF_STACK has a bad value")
    assert.is_false(t.exists(result.dir .. "/out.bin"))
  end)

  it("are ignored by a setuid program #once", function()
    if not hosts.is_root() then t.skip("needs root") end
    local folder = t.tempdir()
    t.ok({ "install", "-o", "nobody", "-m", "4700", t.luajit, "host" }, { cwd = folder })
    t.ok { "chown", "nobody", folder }
    local result = hosts.ok(folder, { "run", "--", "./host", "-e", [[local ffi = require "ffi"
      ffi.cdef "int geteuid(void);" print(ffi.C.geteuid() ~= 0, misc.memprof.is_running())]] })
    if result.stdout:find("^false") then t.skip("setuid has no effect in the temporary folder") end
    assert.equal("true\tfalse\n", result.stdout)
  end)
end)
