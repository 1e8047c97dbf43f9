-- Takes heap snapshots in our VM, and reads them back through `heap --json`.
local assert = require "luassert"
local t = require "support"

local heap = {}

-- `heap --json` with any arguments. Every snapshot must add up, and lack no object.
function heap.json(...)
  local report = t.json { t.memprof, "heap", "--json", ... }
  local bytes = 0
  for _, rows in ipairs { report.kinds, report.internals } do
    for _, row in ipairs(rows) do
      bytes = bytes + row.bytes
    end
  end
  assert.equal(report.heap_bytes, report.object_bytes + report.internal_bytes)
  assert.equal(report.heap_bytes, bytes)
  assert.equal(0, report.unresolved_references)
  return report
end

-- Runs `source`, which keeps its line numbers and must succeed. SNAPSHOT(name) writes a file; with
-- no such call, "heap" is taken after the last line. Returns the path of "heap", and the result.
function heap.take(source, options)
  local prologue = "local function SNAPSHOT(...) assert(misc.memprof.snapshot(...)) end "
  local epilogue = source:find("SNAPSHOT(", 1, true) and "" or "\nSNAPSHOT('heap')"
  local result = t.lua(prologue .. source .. epilogue, options, t.ok)
  return result.dir .. "/heap", result
end

-- The holder at a path.
function heap.at(file, path)
  return heap.json("--limit=1", "--path", path, file).holders[1]
end

-- The row whose `key` is `value`, or nil.
function heap.find(rows, key, value)
  for _, row in ipairs(rows) do
    if row[key] == value then return row end
  end
end

return heap
