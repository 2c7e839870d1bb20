-- Stores a blob, and drops from the cache what the policy no longer has room for.
local id, content, policy, keyIds = args[1], args[2], cjson.decode(args[3]), args[4]
if touch(id, keyIds) then return end
leaveCache(id)
redis.call("SET", key("blob", id), content)
if redis.call("HEXISTS", pins, id) == 0 then enterCache(id) end
for _ = 1, 100 do
  local oldest = redis.call("ZRANGE", cache, 0, 0, "WITHSCORES")
  if #oldest == 0 then return redis.call("DEL", cacheBytes) end
  local age = now - oldest[2]
  local overBudget = tonumber(redis.call("GET", cacheBytes) or 0) > policy.budgetBytes
    or redis.call("ZCARD", cache) > policy.budgetCount + redis.call("HLEN", pins)
  if oldest[1] == id or age < (overBudget and policy.minAgeMs or policy.maxAgeMs) then return end
  dropBlob(oldest[1])
end
