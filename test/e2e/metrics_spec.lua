-- Each field of misc.getmetrics against a witness. The scripts assert, so they must only succeed.
local t = require "support"

-- change(action) gives each field's growth, without what reading the metrics adds.
local PRELUDE = [[
local function growth(action)
  local before = misc.getmetrics()
  action()
  local after = misc.getmetrics()
  for name in pairs(after) do after[name] = after[name] - before[name] end
  return after
end
local function nothing() end
local function change(action)
  collectgarbage("stop")
  growth(nothing)
  local idle, busy = growth(nothing), growth(action)
  for name in pairs(busy) do busy[name] = busy[name] - idle[name] end
  return busy
end
local function equal(expected, actual)
  if expected ~= actual then error(("expected %s, got %s"):format(expected, actual), 2) end
end
local ffi, kept = require "ffi", require "table.new"(2000, 0)
]]

local function holds(source, jit)
  t.lua(PRELUDE .. source, { jit = jit or "off" }, t.ok)
end

describe("misc.getmetrics", function()
  it("has exactly Tarantool's fields", function()
    local result = t.lua([[local names = {}
      for name in pairs(misc.getmetrics()) do names[#names + 1] = name end
      table.sort(names) io.write(table.concat(names, " "))]])
    assert.equal("gc_allocated gc_cdatanum gc_freed gc_steps_atomic gc_steps_finalize "
      .. "gc_steps_pause gc_steps_propagate gc_steps_sweep gc_steps_sweepstring gc_strnum "
      .. "gc_tabnum gc_total gc_udatanum jit_mcode_size jit_snap_restore jit_trace_abort "
      .. "jit_trace_num strhash_hit strhash_miss", result.stdout)
  end)

  it("counts the bytes that the host's allocator counts, recorded or not", function()
    local dir = t.tempdir { ["script.lua"] = PRELUDE .. [[
      local function check()
        local allocated, freed = metered()
        local count = collectgarbage("count") * 1024
        local metrics = misc.getmetrics()
        equal(allocated, metrics.gc_allocated)
        equal(freed, metrics.gc_freed)
        equal(count, metrics.gc_total)
      end
      local function work()
        local list = {}
        for i = 1, 20000 do list[i] = { tostring(i) } end
        assert(not pcall(ffi.new, "char[?]", 2 ^ 25))
        assert(not pcall(require "table.new", 2 ^ 23, 0))
        collectgarbage()
        collectgarbage("stop")
        check()
      end
      work()
      for _, options in ipairs { {}, { sample = 4096 } } do
        assert(misc.memprof.start("out.bin", options))
        work()
        assert(misc.memprof.stop())
        work()
      end]] }
    t.ok({ t.host "metered", "script.lua" }, { cwd = dir })
  end)

  for _, jit in ipairs { "off", "on" } do
    it("counts objects as they come and go, with the JIT " .. jit, function()
      holds([[
        local pair, bytes = ffi.typeof "struct { int a, b; }", ffi.typeof "char[?]"
        for field, make in pairs {
          gc_tabnum = function(i) return i % 2 == 0 and {} or { i } end,
          gc_udatanum = function() return newproxy() end,
          gc_cdatanum = function(i) return i % 2 == 0 and pair() or bytes(i) end,
          gc_strnum = function(i) return "string " .. i end,
        } do
          local function fill() for i = 1, 1000 do kept[i] = make(i) end end
          local function count()
            collectgarbage() collectgarbage()
            return misc.getmetrics()[field]
          end
          fill()
          local full = count()
          for i = 1, 1000 do kept[i] = false end
          equal(full - 1000, count())
          fill()
          equal(full, count())
          for i = 1, 1000 do kept[i] = false end
        end]], jit)
    end)
  end

  it("counts a cdata with a finalizer until it is freed", function()
    holds [[
      local byte = ffi.typeof "char[1]"
      collectgarbage() collectgarbage()
      local before = misc.getmetrics().gc_cdatanum
      for _ = 1, 100 do ffi.gc(byte(), nothing) end
      collectgarbage() collectgarbage() collectgarbage()
      equal(before, misc.getmetrics().gc_cdatanum)]]
  end)

  it("tells new strings from interned ones", function()
    holds [[
      local function make() for i = 1, 100 do kept[i] = string.char(1, 2, i) end end
      local first, second = change(make), change(make)
      equal(100, first.strhash_miss) equal(0, first.strhash_hit)
      equal(0, second.strhash_miss) equal(100, second.strhash_hit)]]
  end)

  it("counts the collector's steps in each state", function()
    holds [[
      local function cycle()
        collectgarbage() collectgarbage()
        return growth(collectgarbage)
      end
      local small = cycle()
      equal(1, small.gc_steps_pause) equal(1, small.gc_steps_atomic)
      equal(0, small.gc_steps_finalize)
      -- A full collection sweeps twice: 40 objects, or one chain of strings, in a step.
      for i = 1, 2000 do kept[i] = {} end
      local large = cycle()
      equal(2000 + 1, large.gc_steps_propagate - small.gc_steps_propagate) -- and `small` itself
      equal(2 * 2000 / 40, large.gc_steps_sweep - small.gc_steps_sweep)
      for i = 1, 2000 do kept[i] = "string " .. i end
      local chains = 2 ^ math.ceil(math.log(misc.getmetrics().gc_strnum, 2))
      equal(2 * chains, cycle().gc_steps_sweepstring)
      collectgarbage("stop")
      local ran = 0
      for _ = 1, 7 do getmetatable(newproxy(true)).__gc = function() ran = ran + 1 end end
      equal(7 + 1, growth(collectgarbage).gc_steps_finalize)
      equal(7, ran)]]
  end)

  it("agrees with the compiler's events", function()
    holds([[
      local seen = { stop = 0, abort = 0, start = 0, flush = 0, exit = 0 }
      local function on_trace(what) seen[what] = seen[what] + 1 end
      local function on_exit() seen.exit = seen.exit + 1 end
      jit.flush()
      equal(0, misc.getmetrics().jit_mcode_size)
      jit.off(growth)
      jit.attach(on_trace, "trace") jit.attach(on_exit, "texit")
      local counted = growth(function()
        for i = 1, 500 do kept[1] = i % 9 == 0 and i or -i end
        for i = 1, 500 do kept[1] = function() return i end end
      end)
      assert(seen.stop > 1 and seen.abort > 1 and seen.exit > 1)
      equal(seen.stop, counted.jit_trace_num)
      equal(seen.abort, counted.jit_trace_abort)
      equal(seen.exit, counted.jit_snap_restore)
      jit.flush()
      equal(0, misc.getmetrics().jit_trace_num)
      jit.opt.start("sizemcode=128")
      for i = 1, 500 do kept[1] = i end
      equal(128 * 1024, misc.getmetrics().jit_mcode_size)]], "on")
  end)
end)
