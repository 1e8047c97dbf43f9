-- Writes a random Lua program in which every allocation escapes and every string is new, so that
-- the JIT can remove none, apart from some marked lines. The same text has a witness form, which
-- records nothing and instead tallies debug.traceback at each allocation.
local generator = {}

-- In these templates KEEP(x) stores x for good and changes n, and COUNT(k) says that its line has
-- made k blocks. A list is several lines.
local ALLOCATIONS = {
  "KEEP({}) COUNT(1)",
  "KEEP({ n, n + 1 }) COUNT(1)",
  "KEEP({ x = n, y = 2 }) COUNT(2)",
  "KEEP(new_table(20, 4)) COUNT(3)",
  "KEEP(setmetatable({}, indexed)) COUNT(1)",
  "KEEP('c' .. n) COUNT(1)",
  "KEEP(tostring(n)) COUNT(1)",
  "KEEP(string.format('f%d', n)) COUNT(1)",
  "KEEP(table.concat(words, n)) COUNT(2)",
  "KEEP(point(n, 2)) COUNT(1)",
  "KEEP(1LL + n) COUNT(1)",
  "KEEP(bytes(n % 5 + 1)) COUNT(1)",
  "KEEP(ffi.cast(pointer, n)) COUNT(1)",
  "KEEP(buffer.encode(n + 0.5)) COUNT(1)",
  "shared:reset():put('b', n) KEEP(shared:tostring()) COUNT(1)",
  { "local t = {} KEEP(t) COUNT(1)", "t.a = n COUNT(1)", "t.b, t.c = n, n COUNT(1)" },
  { "local t = {} KEEP(t) COUNT(1)", "table.insert(t, n) COUNT(1)", "t[2], t[3] = 2, 3" },
  { "local t = {} KEEP(t) COUNT(1)", "table.move(words, 1, 2, 1, t) COUNT(1)" },
  { "local s = 'u' .. n KEEP(s) COUNT(1)", "KEEP(s:upper()) COUNT(1)", "KEEP(s:rep(2)) COUNT(1)" },
  { "local s = 'xs' .. n KEEP(s) COUNT(1)", "KEEP(s:sub(2)) COUNT(1)" },
  { "local inner = { n } COUNT(1)", "local outer = { inner } COUNT(1)", "KEEP(outer)" },
  -- The compiler stitches traces around these built-ins.
  { "local s = 'g' .. n KEEP(s) COUNT(1)", "KEEP((s:gsub('g', 'h'))) COUNT(1)" },
  { "local b = buffer.new() KEEP(b) COUNT(1)", "b:put('w', n) COUNT(1)", "KEEP(b:get()) COUNT(1)" },
  "KEEP(coroutine.create(print)) COUNT(2)",
}

-- No trace can make a closure, so one is rare enough to leave the rest compiled.
local CLOSURE = "if n % 53 == 0 then local v = n KEEP(function() return v end) COUNT(2) end"

-- The one exception: objects that seldom escape, for the compiler to sink and for exits to rebuild.
local SINKABLE = {
  "local object = { n } COUNT(1) -- sinkable",
  "local object = { x = n } COUNT(2) -- sinkable",
  "local object = point(n, n) COUNT(1) -- sinkable",
  "local object = new_pair()",
}

-- How a function may end; TAIL(call) is a tail call to a built-in that makes one block.
-- That is always a string: a trace that returns to an unexpected caller leaves at its last store,
-- and the interpreter then really makes a second table or cdata, but finds the string interned.
local ENDINGS = {
  "return true",
  "return true",
  "n = n + 1 return TAIL(string.format('t%d', n))",
  "n = n + 1 return TAIL(tostring(n))",
  "n = n + 1 return TAIL(buffer.encode(n + 0.5))",
  { "local made = point(n, n) COUNT(1)", "n = n + 1 return made" },
}

-- The ways to reach a function; @ is its number.
local CALLS = {
  "KEEP(f@())",
  "KEEP(f@(n, 1, 2))",
  "KEEP(object@:method())",
  "KEEP(object@.missing)",
  "KEEP(object@())",
  "KEEP(object@ + 1)",
  "KEEP(object@ .. 'x')",
  "KEEP(-object@)",
  "KEEP(tail@())",
  "KEEP(recurse@(n % 3))",
  "KEEP(select(2, assert(pcall(f@))))",
  "KEEP(select(2, assert(xpcall(f@, print))))",
  "object@.absent = n",
  "if object@ < object@ then n = n + 1 end",
  "KEEP(resume@())",
}

local ROUTES = [[
local object@ = setmetatable({ method = f@ }, { __index = f@, __call = f@, __add = f@,
  __concat = f@, __unm = f@, __newindex = function() KEEP(f@()) end,
  __lt = function() KEEP(f@()) return n % 2 == 0 end })
local function tail@() return f@() end
local function recurse@(depth)
  if depth == 0 then local result = f@() return result end
  local result = recurse@(depth - 1)
  KEEP({}) COUNT(1)
  return result
end
local resume@ = coroutine.wrap(function()
  while true do coroutine.yield((f@())) end
end)]]

-- {opening, closing, most repetitions}; # is a small number.
local BLOCKS = {
  { "if n % # == 0 then", "end", 1 },
  { "if n % # ~= 1 then", "end", 1 },
  { "if round > ROUNDS / 2 then", "end", 1 },
  { "for _ = 1, 2 do", "end", 2 },
  { "for _ = 1, n % 4 do", "end", 3 },
  { "for _ = 1, 12 do", "end", 12 },
  { "for _ in ipairs(words) do", "end", 2 },
  { "for _ in pairs(words) do", "end", 2 },
  { "do local left = 3 while left > 0 do left = left - 1", "end end", 3 },
  { "do local left = 2 repeat left = left - 1", "until left == 0 end", 2 },
}

local PROLOGUE = [[
local ffi, buffer, new_table = require "ffi", require "string.buffer", require "table.new"
local point, bytes = ffi.typeof("struct { double x, y; }"), ffi.typeof("char[?]")
local pointer, shared = ffi.typeof("void *"), buffer.new(64)
local indexed, words = { __index = {} }, { "first", "second" }
local keep, n, round = new_table(CAPACITY, 0), 100000, 0
local function new_pair() local pair = { n, n } COUNT(1) return pair end -- sinkable]]

local WITNESS = [[
local tally, counting = {}, false
local function START() counting = true end
local function STOP() for stack, count in pairs(tally) do io.write(count, stack, "\f") end end
local function COUNT(blocks)
  local stack = debug.traceback("", 2)
  if counting then tally[stack] = (tally[stack] or 0) + blocks end
end]]

local FUNCTIONS, ROUNDS, ROUND_BUDGET = 6, 70, 120
-- debug.traceback shortens a stack of more than 22 frames, and one call adds up to four.
local MAX_NESTING = 4

local Program = {}
Program.__index = Program

-- Park and Miller's generator, so that a seed means the same program everywhere.
function Program:random(limit)
  self.state = self.state * 48271 % 2147483647
  return self.state % limit + 1
end

function Program:pick(list)
  return list[self:random(#list)]
end

function Program:add(lines)
  self.lines[#self.lines + 1] = type(lines) == "table" and table.concat(lines, "\n") or lines
end

-- The methods below add code that runs at most `budget` statements, and return how many.

function Program:call(budget)
  local number = self:random(FUNCTIONS)
  local callee = self.functions[number]
  if not callee or callee.cost > budget or callee.nesting == MAX_NESTING then return nil end
  self.nesting = math.max(self.nesting, callee.nesting)
  self:add((self:pick(CALLS):gsub("@", number)))
  return callee.cost
end

function Program:block(budget, depth)
  local opening, closing, repetitions = unpack(self:pick(BLOCKS))
  if depth == 3 or budget < repetitions then return nil end
  self:add((opening:gsub("#", self:random(6) + 1)))
  local cost = self:statements(math.floor(budget / repetitions), depth + 1)
  self:add(closing)
  return cost * repetitions
end

function Program:allocation()
  self:add("do")
  self:add(self:random(40) == 1 and CLOSURE or self:pick(ALLOCATIONS))
  self:add("end")
  return 1
end

function Program:sinkable(budget, depth)
  if depth == 3 then return nil end
  self:add { "do", self:pick(SINKABLE) }
  local cost = self:statements(budget, depth + 1)
  self:add { ("if n %% %d == 0 then KEEP(object) end"):format(self:random(9) + 1), "end" }
  return cost + 1
end

function Program:statements(budget, depth)
  local cost = 0
  for _ = 1, self:random(4) + (depth == 0 and 1 or 0) do
    if cost >= budget then break end
    local choice = self:random(12)
    cost = cost + (choice <= 4 and self:call(budget - cost)
      or choice <= 6 and self:block(budget - cost, depth)
      or choice == 7 and self:sinkable(budget - cost, depth) or self:allocation())
  end
  return cost
end

function Program:define(number)
  self.nesting = 0
  self:add(("local function f%d(%s)"):format(number, self:random(4) == 1 and "..." or ""))
  local cost = self:statements(number * 4, 1)
  self:add(self:pick(ENDINGS))
  self:add { "end", (ROUTES:gsub("@", number)) }
  self.functions[number] = { cost = cost + 2, nesting = self.nesting + 1 }
end

function Program:main()
  self:add { "local function run()", "for i = 1, ROUNDS do round = i", "KEEP({}) COUNT(1)" }
  local cost = 0
  while cost < ROUND_BUDGET / 4 and #self.lines < 400 do
    cost = cost + self:statements(ROUND_BUDGET - cost, 0)
  end
  self:add { "end", "end" }
  self:add(self:pick {
    "START() run()",
    "run() START() run()",
    "START() run() jit.flush() run()",
    "jit.opt.start('maxtrace=12') START() run()",
  })
  self:add("STOP()")
end

local function expand(text)
  return (text:gsub("KEEP(%b())", "do local kept = %1; n = n + 1; keep[n - 100000] = kept end")
    :gsub("ROUNDS", ROUNDS):gsub("CAPACITY", 2 * ROUNDS * ROUND_BUDGET * 8))
end

-- Returns a program for t.record, and its witness, which has the same line numbers.
function generator.program(seed)
  local program = setmetatable({ state = seed, lines = { PROLOGUE }, functions = {} }, Program)
  for _ = 1, 5 do program:random(2) end
  for number = 1, FUNCTIONS do
    program:define(number)
  end
  program:main()
  local text = expand(table.concat(program.lines, "\n"))
  return (text:gsub(" COUNT%b()", ""):gsub("TAIL%((.-%))%)\n", "%1\n")),
    WITNESS:gsub("\n", " ") .. " " .. text:gsub("TAIL%b()", "COUNT(1)")
end

-- The set of "script.lua:N" for the lines whose objects the compiler may sink.
function generator.sinkable_lines(source)
  local lines, number = {}, 0
  for line in source:gmatch("([^\n]*)\n") do
    number = number + 1
    lines["script.lua:" .. number] = line:find("-- sinkable", 1, true) and true or nil
  end
  return lines
end

-- Reads what a witness printed as {["script.lua:3 < C < script.lua:9"] = blocks}.
function generator.witnessed(output)
  local counts = {}
  for count, traceback in output:gmatch("(%d+)\nstack traceback:([^\f]*)\f") do
    local frames = {}
    for frame in traceback:gmatch("\n\t([^\n]*)") do
      frames[#frames + 1] = frame
    end
    local stack = generator.outline(frames)
    counts[stack] = (counts[stack] or 0) + count
  end
  return counts
end

-- A stack as both a traceback and a recording have it: the script's lines, and "C" for any other
-- frame between them.
function generator.outline(frames)
  local outline = {}
  for i, frame in ipairs(frames) do
    outline[i] = frame:match("^script%.lua:%d+") or "C"
  end
  return table.concat(outline, " < "):match("script.*%d") or table.concat(frames, " < ")
end

return generator
