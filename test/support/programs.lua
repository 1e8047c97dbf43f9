-- Programs that the tests and benchmarks of several exports record.
local programs = {}

-- Two phases. Line 4 keeps 300 strings, line 8 makes 2,000 tables that die, and line 12 holds a
-- megabyte for a moment. Record it with the JIT off.
programs.phases = [[
local kept = {}
local function remember(count)
  for i = 1, count do
    kept[i] = string.rep("x", 1000 + i)
  end
end
local function churn(count)
  for _ = 1, count do local _ = {} end
end
local function spike()
  collectgarbage()
  local _ = string.rep("y", 2 ^ 20)
end
START()
remember(300)
misc.memprof.mark("warm")
misc.memprof.category("requests")
churn(2000)
spike()
collectgarbage()
STOP()
]]

-- Writes a CPU profile of line 3, and a snapshot in which `cache` holds a megabyte.
programs.other_streams = [[
local function spin()
  local stop = os.clock() + 0.2
  repeat for _ = 1, 1e4 do end until os.clock() > stop
end
assert(misc.sysprof.start { mode = "C", interval = 1, path = "cpu.bin" })
spin()
assert(misc.sysprof.stop())
cache = { big = string.rep("x", 2 ^ 20) }
assert(misc.memprof.snapshot("heap.bin"))
]]

-- Text that means something to a page, a terminal or a flame graph tool.
programs.hostile_name = "</script><!--<script><img src=x onerror=alert(1)>;a\nb\27[31m\255@DATA@ 7"
programs.hostile_line = "_G.kept = {} -- </script><script>alert(1)</script><b>&amp;\27[2J"

-- The name is that of a chunk, a category and a mark; the line is in the script.
programs.hostile = ([[
local name = %s
local chunk = assert(loadstring("return {}", "=" .. name))
local stripped = assert(loadstring(string.dump(chunk, true), "=" .. name))
START()
misc.memprof.mark(name)
misc.memprof.category(name)
_G.made, _G.also = chunk(), stripped()
%s
]]):format(("%q"):format(programs.hostile_name):gsub("\\\n", "\\n"), programs.hostile_line)

-- Allocates one table on each of 10 ^ depth stacks. Record it with the JIT off.
function programs.many_stacks(depth)
  return "local function branch(depth)\n  if depth == 0 then return {} end\n"
    .. ("  branch(depth - 1)\n"):rep(10) .. ("end\nSTART()\nbranch(%d)"):format(depth)
end

return programs
