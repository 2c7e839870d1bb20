-- Drops every cache blob, and what deploys have fetched or rendered for their next stage. A request's spec is cache
-- until the request is accepted and cannot be rebuilt, so the very newest are spared, as real eviction spares them.
local dropped = 0
for _, id in ipairs(redis.call("ZRANGEBYSCORE", cache, "-inf", now - 10000)) do
  leaveCache(id)
  dropped = dropped + redis.call("DEL", key("blob", id))
end
for _, deploy in ipairs(redis.call("ZRANGE", key("unfinished"), 0, -1)) do
  local stage, rewinds = unpack(redis.call("HMGET", key("deploy", deploy), "stage", "rewinds"))
  -- Towline rebuilds only so often for one deploy.
  if (stage == "render" or stage == "resolve") and not rewinds then
    for _, id in ipairs(redis.call("SMEMBERS", key("deploy-work", deploy))) do
      dropped = dropped + redis.call("DEL", key("blob", id))
    end
  end
end
return dropped
