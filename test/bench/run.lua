-- Usage: run.lua GROUP_FILE...    (`make bench` sets the environment)
-- Exits with 1 if a target is missed or a group fails.
package.path = "test/?.lua;test/?/init.lua;" .. package.path
io.stdout:setvbuf("line")

-- Outside busted, a skip ends the group.
require("support.paths").skip = function(reason) error({ skipped = reason }) end

local bench = require "bench.harness"
local broken = 0

local function with_traceback(problem)
  return type(problem) == "string" and debug.traceback(problem) or problem
end

for _, group in ipairs(arg) do
  local started = os.time()
  local ok, problem = xpcall(assert(loadfile(group)), with_traceback)
  if not ok and type(problem) == "table" then
    bench.skipped("the rest of " .. group, problem.skipped)
  elseif not ok then
    print(problem)
    broken = broken + 1
  end
  print(("  (%s took %d s)"):format(group, os.time() - started))
end

print(("\n%d targets met, %d missed, %d groups failed, at SCALE=%g"):format(
  bench.met, bench.missed, broken, bench.scale))
os.exit(bench.missed + broken == 0 and 0 or 1)
