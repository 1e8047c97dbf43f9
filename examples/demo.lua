-- Records a small word counter. Usage: luajit demo.lua [OUT]

---@param count integer
---@return string[]
local function make_lines(count)
  local lines = {}
  for i = 1, count do
    lines[i] = ("GET /item/%d user%d 200"):format(i % 5000, i % 97)
  end
  return lines
end

---@param line string
---@return string[]
local function split(line)
  local words = {}
  for word in line:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

---@param lines string[]
---@return table<string, {count: integer}>
local function count_words(lines)
  local seen = {}
  for _, line in ipairs(lines) do
    for _, word in ipairs(split(line)) do
      seen[word] = seen[word] or { count = 0 }
      seen[word].count = seen[word].count + 1
    end
  end
  return seen
end

assert(misc.memprof.start(arg[1] or "memprof.bin", { stack = 16 }))
local seen = count_words(make_lines(50000))
collectgarbage()
assert(misc.memprof.stop())
print(("counted %d requests"):format(seen.GET.count))
