-- Checks a profile against the comments of the script that it came from.
local events = require "support.events"
local stringx = require "pl.stringx"
local t = require "support"

local annotated = {}

-- Each line that ends in `-- allocs: N` has N allocations in the profile.
function annotated.assert_allocs(profile, source, file)
  local expected, actual = {}, {}
  for number, line in ipairs(stringx.splitlines(source)) do
    local count = line:match("%-%- allocs: (%d+)$")
    if count then
      local name = (file or "script.lua") .. ":" .. number
      expected[name], actual[name] = tonumber(count), t.allocs(profile, name)
    end
  end
  assert(next(expected), "the script has no `-- allocs:` comment")
  events.assert_same(expected, actual, "allocations by line")
end

-- Records a script, as t.record does, and checks its comments. Returns the profile and the file.
function annotated.check(source, options)
  local file = t.record(source, options)
  local profile = t.top(file)
  annotated.assert_allocs(profile, source)
  annotated.assert_balanced(profile)
  return profile, file
end

function annotated.assert_balanced(profile)
  local heap, total = profile.heap, profile.total
  local excess = heap.start_bytes + total.allocated_bytes - total.freed_bytes - heap.end_bytes
  assert(profile.complete, "the recording is cut off")
  assert(excess == 0, "the events are off the VM's own count by " .. excess .. " bytes")
end

return annotated
