-- Reads the allocations of a recording from `luajit-memprof events`.
local stringx = require "pl.stringx"
local t = require "support"

local events = {}

-- Returns a list of {type, kind, stack, frames, compiled, count}, with one entry for all the allocs
-- or reallocs that are alike. `stack` is the frames, innermost first, joined by " < ".
function events.read(file)
  local text = t.ok(("%s events %s | sed -nE 's/^(alloc|realloc)( 0x[0-9a-f]+ [0-9]+)+/\\1/p' | "
    .. "LC_ALL=C sort | uniq -c"):format(t.quote(t.memprof), t.quote(file))).stdout
  local list = {}
  for count, type, site in text:gmatch(" *(%d+) (%a+) ([^\n]*)") do
    local kind, stack = site:match("^%[([%a ]+)%] (.*)")
    local without_trace, traces = (stack or site):gsub(" trace=%d+", "")
    list[#list + 1] = {
      type = type,
      kind = kind or "other",
      stack = without_trace,
      frames = stringx.split(without_trace, " < "),
      compiled = traces > 0,
      count = tonumber(count),
    }
  end
  return list
end

-- Sums the counts by what `key` returns for each entry, leaving out those for which that is nil.
function events.sum(list, key)
  local sums = {}
  for _, entry in ipairs(list) do
    local name = key(entry)
    if name then sums[name] = (sums[name] or 0) + entry.count end
  end
  return sums
end

-- Fails with only the keys whose counts differ.
function events.assert_same(expected, actual, title)
  local differences = {}
  for _, counts in ipairs { expected, actual } do
    for key in pairs(counts) do
      if expected[key] ~= actual[key] and (counts == expected or not expected[key]) then
        differences[#differences + 1] =
          ("%s: expected %d, got %d"):format(key, expected[key] or 0, actual[key] or 0)
      end
    end
  end
  table.sort(differences)
  if #differences > 0 then
    error(title .. "\n" .. table.concat(differences, "\n", 1, math.min(#differences, 12)), 2)
  end
end

return events
