-- Helpers for the specs of the CPU profiler.
local t = require "support"

local cpu = {}

-- The stacks of a profile: a list of { count = N, text = "a;b", "a", "b" }, outermost frame first.
function cpu.stacks(file)
  local stacks, total = {}, 0
  for text, count in t.ok({ t.parse_sysprof, file }).stdout:gmatch("([^\n]*) (%d+)\n") do
    local stack = { count = tonumber(count), text = text }
    for frame in text:gmatch("[^;]+") do stack[#stack + 1] = frame end
    stacks[#stacks + 1] = stack
    total = total + stack.count
  end
  return stacks, total
end

-- The share of the samples whose folded stack matches a Lua pattern.
function cpu.share(file, pattern)
  local stacks, total = cpu.stacks(file)
  local sum = 0
  for _, stack in ipairs(stacks) do
    if stack.text:find(pattern) then sum = sum + stack.count end
  end
  return sum / total
end

return cpu
