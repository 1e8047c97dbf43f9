-- SEEDS=500 runs more programs, from FIRST_SEED on.
local events = require "support.events"
local generator = require "support.generator"
local t = require "support"

local FIRST_SEED, SEEDS = t.size("FIRST_SEED", 1), t.size("SEEDS", 12)
local WHOLE, SHALLOW = 64, 3
local ARBITRARY = { ["JIT compiler"] = true, ["string table"] = true, ["scratch buffer"] = true }

-- A trace asks for all the stack that it may need at once, so stacks grow at other moments.
local function is_comparable(entry)
  return not ARBITRARY[entry.frames[1]] and not (entry.type == "realloc" and entry.kind == "stack")
end

local function by_site(entry)
  return is_comparable(entry) and ("%s [%s] %s"):format(entry.type, entry.kind, entry.stack) or nil
end

local function by_outline(entry)
  return is_comparable(entry) and entry.type == "alloc" and generator.outline(entry.frames) or nil
end

local function record(source, jit, depth)
  return events.read((t.record(source, { jit = jit, start = { stack = depth } })))
end

-- Where objects can be sunk, compiled code may make fewer, but under no stack of its own.
local function assert_same_sites(interpreted, compiled, sinkable, title)
  local expected, actual = events.sum(interpreted, by_site), events.sum(compiled, by_site)
  for site, count in pairs(expected) do
    if sinkable[site:match("script%.lua:%d+") or ""] and (actual[site] or 0) < count then
      expected[site] = actual[site]
    end
  end
  events.assert_same(expected, actual, title)
end

describe("a generated program", function()
  local compiled, all = 0, 0

  for seed = FIRST_SEED, FIRST_SEED + SEEDS - 1 do
    it("has the same lines and stacks compiled, interpreted and in tracebacks: " .. seed, function()
      local source, witness = generator.program(seed)
      local witnessed = generator.witnessed(t.lua(witness, { jit = "off" }, t.ok).stdout)
      local sinkable = generator.sinkable_lines(source)
      assert.is_not_nil(next(witnessed))
      for _, depth in ipairs { WHOLE, SHALLOW, 0 } do
        local interpreted, eager = record(source, "off", depth), record(source, "eager", depth)
        if depth == WHOLE then
          events.assert_same(witnessed, events.sum(interpreted, by_outline), "against tracebacks")
          assert_same_sites(interpreted, record(source, "on", depth), sinkable, "JIT on")
        end
        assert_same_sites(interpreted, eager, sinkable, "eager JIT, stack = " .. depth)
        for _, entry in ipairs(eager) do
          compiled, all = compiled + (entry.compiled and entry.count or 0), all + entry.count
        end
      end
    end)
  end

  it("allocates much in compiled code, or the comparison would prove little", function()
    assert.is_true(compiled > all / 3, ("%d of %d"):format(compiled, all))
  end)
end)
