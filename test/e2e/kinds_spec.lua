local events = require "support.events"
local t = require "support"

local SETUP = [[local ffi, buffer = require "ffi", require "string.buffer"
  local new_table, bytes = require "table.new", ffi.typeof("char[?]") local keep = new_table(999, 0)
  local lists, buffers = {}, {} for i = 1, 100 do lists[i], buffers[i] = {}, buffer.new() end
  START() for i = 1, 100 do
]]
local LINE = 5

-- Each statement runs 100 times, and makes one block of each of these kinds.
local STATEMENTS = {
  ['keep[i] = "new" .. i'] = { "string" },
  ["keep[i] = { i }"] = { "table" },
  ["keep[i] = new_table(20, 4)"] = { "table", "array part", "hash part" },
  ["keep[i] = { x = 1 }"] = { "table", "hash part" },
  ["lists[i][1] = i"] = { "array part" },
  ["lists[i].x = i"] = { "hash part" },
  ["keep[i] = function() return i end"] = { "closure", "upvalue" },
  ["keep[i] = bytes(i)"] = { "cdata" },
  ["keep[i] = 1LL + i"] = { "cdata" },
  ["keep[i] = newproxy()"] = { "userdata" },
  ["keep[i] = coroutine.create(print)"] = { "coroutine", "stack" },
  ["buffers[i]:put(i)"] = { "buffer" },
}

local function kinds_on_line(statement, jit)
  local file = t.record(SETUP .. statement .. "\nend", { jit = jit })
  return events.sum(events.read(file), function(entry)
    return entry.stack == "script.lua:" .. LINE and entry.kind or nil
  end), file
end

for _, jit in ipairs { "off", "eager" } do
  describe("with the JIT " .. jit .. ", the kinds", function()
    for statement, kinds in pairs(STATEMENTS) do
      it("of `" .. statement .. "` are " .. table.concat(kinds, ", "), function()
        local expected = {}
        for _, kind in ipairs(kinds) do expected[kind] = 100 end
        assert.same(expected, (kinds_on_line(statement, jit)))
      end)
    end

    it("tell prototypes, C types and a growing stack", function()
      assert.equal(100, kinds_on_line('loadstring("return")', jit).prototype)
      assert.is_true(kinds_on_line('ffi.typeof("struct { int a, b; }")', jit)["C type"] > 0)
      assert.is_true(kinds_on_line("keep[0] = select('#', unpack(keep, 1, i * 9))", jit).stack > 0)
    end)
  end)
end

describe("top", function()
  local file

  setup(function()
    file = t.record(SETUP .. [[for j = 1, 200 do lists[i][j] = j end
      keep[i] = { ("x"):rep(100) .. i }
      keep[i + 100] = { bytes(i), newproxy(), coroutine.wrap(loadstring "return"), buffer.new(99) }
      ffi.typeof("struct { int a, b; }") pcall(error, "x") string.dump(function() return i end)
      end]])
  end)

  it("sums every allocation by kind, and none is of no kind", function()
    local profile, names, allocs, bytes = t.top(file, "--by", "kind"), {}, 0, 0
    for _, row in ipairs(profile.rows) do
      names[#names + 1] = row.allocated_bytes > 0 and row.name or nil
      allocs, bytes = allocs + row.allocs, bytes + row.allocated_bytes
    end
    table.sort(names)
    assert.same({ "C type", "array part", "buffer", "cdata", "closure", "coroutine", "hash part",
      "prototype", "stack", "string", "table", "trace", "upvalue", "userdata" }, names)
    assert.same({ profile.total.allocs, profile.total.allocated_bytes }, { allocs, bytes })
  end)

  it("shows the main kind of each row", function()
    local profile = t.top(file)
    assert.same({ "array part", "string" },
      { t.row(profile, LINE).kind, t.row(profile, LINE + 1).kind })
    assert.equal("trace", t.row(profile, "JIT compiler").kind)
    local report = t.ok { t.memprof, "top", file }.stdout
    assert.matches("array part", report:match("[^\n]*script%.lua:" .. LINE .. "[^\n]*"))
  end)
end)
