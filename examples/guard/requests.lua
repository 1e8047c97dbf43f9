-- The fixed piece of work whose allocations are guarded.
local router = require "router"

router.add("/health", "health")
router.add("/users/:id", "user")
router.add("/users/:id/orders/:order", "order")

for i = 1, 1000 do
  assert(router.find_fixed("/health") == "health")
  assert(router.find_pattern("/users/" .. i) == "user")
end
