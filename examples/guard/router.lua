-- Finds the handler of a path. Looking up a fixed path allocates nothing.
local router = {}

---@type table<string, string>
local fixed = {}
---@type {pattern: string, handler: string}[]
local patterns = {}

---@param path string in which `:name` stands for any one segment
---@param handler string
function router.add(path, handler)
  local pattern, holes = path:gsub(":%w+", "([^/]+)")
  if holes == 0 then
    fixed[path] = handler
  else
    patterns[#patterns + 1] = { pattern = "^" .. pattern .. "$", handler = handler }
  end
end

---@param path string
---@return string? handler
function router.find_fixed(path)
  return fixed[path]
end

---@param path string
---@return string? handler
---@return string[]? segments those that the holes matched
function router.find_pattern(path)
  for _, route in ipairs(patterns) do
    if path:find(route.pattern) then
      return route.handler, { path:match(route.pattern) }
    end
  end
end

return router
