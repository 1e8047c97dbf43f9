local events = require "support.events"
local t = require "support"

-- The stacks that made empty tables, with their counts; script.lua:3 is written as 3.
local function table_stacks(source, jit, depth)
  local file = t.record("local keep = { 0 } " .. source, { jit = jit, start = { stack = depth } })
  return events.sum(events.read(file), function(entry)
    local own = entry.kind == "table" and entry.stack ~= "JIT compiler"
    return own and entry.stack:gsub("script%.lua:", "") or nil
  end), file
end

-- Asserts that all `count` tables have one stack, which begins as `pattern` says.
local function assert_stack(pattern, count, stacks)
  local stack = next(stacks)
  assert.same({ [stack or pattern] = count }, stacks)
  assert.matches("^" .. pattern, stack)
end

for _, jit in ipairs { "off", "eager" } do
  describe("with the JIT " .. jit .. ", a stack", function()
    local function stacks(source, depth)
      return table_stacks(source, jit, depth or 32)
    end

    it("has each Lua frame with its line", function()
      assert_stack("1 < 3 < 6", 100, stacks [[local function inner() keep[1] = {} end
        local function outer()
          inner()
        end
        START()
        for _ = 1, 100 do outer() end]])
    end)

    it("has the built-in that allocates", function()
      assert_stack("table%.new < 2", 100, stacks [[local new = require "table.new" START()
        for _ = 1, 100 do keep[1] = new(0, 0) end]])
    end)

    it("passes through pcall and xpcall", function()
      assert_stack("1 < pcall < 2 < xpcall < 3", 100, stacks [[local function f() keep[1] = {} end
        local function g() pcall(f) end START()
        for _ = 1, 100 do xpcall(g, print) end]])
    end)

    it("passes through a built-in that calls back", function()
      assert_stack("1 < string%.gsub < 2", 100, stacks [[local function f() keep[1] = {} end
        START() for _ = 1, 50 do ("ab"):gsub(".", f) end]])
    end)

    it("passes through a C function, by name", function()
      assert_stack("2 < maker%.call %(make_call%) < 3", 100, stacks [[local function f()
        keep[1] = {} end local maker = require "maker" START()
        for _ = 1, 100 do maker.call(f) end]])
    end)

    it("leads from a metamethod to the line that needed it", function()
      assert_stack("2 < 4", 100, stacks [[local object = setmetatable({}, {
        __index = function() keep[1] = {} end })
        START() for _ = 1, 100 do
          local _ = object.missing
        end]])
    end)

    it("leads from a finalizer to the line that collected", function()
      -- Newer LuaJITs run finalizers on a thread of their own, as their tracebacks show.
      local traceback = t.lua([[getmetatable(newproxy(true)).__gc =
        function() print(debug.traceback()) end collectgarbage()]], {}, t.ok).stdout
      local expected = traceback:find("collectgarbage") and "2 < collectgarbage < 5" or "2$"
      assert_stack(expected, 100, stacks [[local model = newproxy(true)
        getmetatable(model).__gc = function() keep[1] = {} end
        collectgarbage("stop") for _ = 1, 100 do newproxy(model) end
        START()
        collectgarbage()
        STOP() return model]])
    end)

    it("is the coroutine's own", function()
      assert_stack("1 < 3$", 100, stacks [[local function f() keep[1] = {} end
        local resume = coroutine.wrap(function()
          for _ = 1, 100 do f() coroutine.yield() end
        end)
        START() for _ = 1, 100 do resume() end]])
    end)

    it("differs from call to call under one trace", function()
      local found = stacks [[local function f() for _ = 1, 50 do keep[1] = {} end end START()
        f()
        f() f()]]
      assert.same({ ["2"] = 50, ["3"] = 100 }, require("pl.tablex").pairmap(function(stack, count)
        return count, stack:match("^1 < (%d)")
      end, found))
    end)

    it("is marked as cut only when it is deeper than asked", function()
      local source = [[local function f(depth)
          if depth == 0 then keep[1] = {} else f(depth - 1) end
        end
        local run = coroutine.wrap(function() for _ = 1, 100 do f(3) end end)
        START() run()]]
      assert_stack("2 < 2 < 2 < 2 < 4$", 100, stacks(source, 5))
      assert_stack("2 < 2 < 2 < 2 < [^<%d]+$", 100, stacks(source, 4))
      assert_stack("2$", 100, stacks(source, 0))
    end)
  end)

  describe("with the JIT " .. jit .. ", top --by function", function()
    local function by_function(source)
      local _, file = table_stacks(source, jit, 32)
      return t.top(file, "--by", "function")
    end

    it("gives functions the names that a reader would use", function()
      local profile = by_function [[local M, Parser = { sub = {} }, {}
        function M.decode() keep[1] = {} end
        function Parser:next() keep[1] = {} end
        function M.sub.deep() keep[1] = {} end
        local function helper() keep[1] = {} end
        function global() keep[1] = {} end
        M.assigned = function() keep[1] = {} end
        local variable = function() keep[1] = {} end
        local handlers = { field = function() keep[1] = {} end,
          function() keep[1] = {} end }
        local all = { M.decode, Parser.next, M.sub.deep, helper, global, M.assigned, variable,
          handlers.field, handlers[1] }
        START() for i, f in ipairs(all) do for _ = 1, 10 * i do f() end end]]
      for i, name in ipairs { "M.decode", "Parser:next", "M.sub.deep", "helper", "global",
        "M.assigned", "variable", "field", "script.lua:10" } do
        assert.equal(10 * i, t.allocs(profile, name), name)
      end
    end)

    it("shows self and total, and counts recursion once", function()
      local profile = by_function [[local function leaf() keep[1] = {} end
        local function walk(depth)
          leaf()
          if depth > 1 then walk(depth - 1) end
          keep[1] = {}
        end
        START() for _ = 1, 20 do walk(5) end]]
      local leaf, walk = t.row(profile, "leaf"), t.row(profile, "walk")
      assert.same({ 100, 100 }, { leaf.allocs, leaf.total.allocs })
      assert.same({ 100, 200 }, { walk.allocs, walk.total.allocs })
    end)
  end)
end
