-- `watches` has each cluster's lease, and `health` each lane's verdict. A verdict counts only under a running lease.
local function decodeAll(name)
  local all, stored = {}, redis.call("HGETALL", key(name))
  for at = 1, #stored, 2 do all[stored[at]] = cjson.decode(stored[at + 1]) end
  return all
end

local function decodeOne(name, field)
  local stored = redis.call("HGET", key(name), field)
  return stored and cjson.decode(stored) or nil
end

-- `running` stays text, since Lua cannot tell an empty list from an empty map.
local function setHealth(lane, old, cluster, state, running, message)
  local was, settled = old and old.state or "unknown", old and old.settled
  if state ~= was then
    appendEvent("type", "health", "lane", lane, "state", state, "was", was, "settled", settled or "unknown", "message", message or "")
    redis.call("ZADD", key("rollouts-due"), "XX", now, lane:match("^[^/]*"))
  end
  redis.call("HSET", key("health"), lane, cjson.encode({
    cluster = cluster, state = state, running = running, message = message,
    since = old and state == was and old.since or now,
    settled = (state == "healthy" or state == "degraded") and state or settled,
    -- For a soak, which must not miss a spell that was over before it looked.
    degraded = state == "degraded" and state ~= was and {at = now, message = message} or old and old.degraded,
  }))
end

-- Ends the leases of a set of clusters, and with them all that their watchers have said.
local function abandon(clusters)
  if not next(clusters) then return end
  for cluster in pairs(clusters) do redis.call("HDEL", key("watches"), cluster) end
  for lane, old in pairs(decodeAll("health")) do
    if clusters[old.cluster] then setHealth(lane, old, old.cluster, "unknown") end
  end
end

local function abandonLapsed()
  local lapsed = {}
  for cluster, lease in pairs(decodeAll("watches")) do lapsed[cluster] = lease.expires <= now or nil end
  abandon(lapsed)
end
