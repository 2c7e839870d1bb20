import { Script } from "./redis/keyspace.ts";

/**
 * A blob is either pinned (`blob-pins` counts its holders) or in the cache (`blob-cache` orders those
 * by last use, `blob-cache-bytes` sums them). A holder is a set of blob ids.
 */
export const blobFunctions = `
local function blobKey(id) return prefix .. "blob:" .. id end
local pins, cache, cacheBytes = prefix .. "blob-pins", prefix .. "blob-cache", prefix .. "blob-cache-bytes"

local function enterCache(id)
  if redis.call("ZADD", cache, now, id) == 1 then
    redis.call("INCRBY", cacheBytes, redis.call("STRLEN", blobKey(id)))
  end
end

local function leaveCache(id)
  if redis.call("ZREM", cache, id) == 1 then
    redis.call("DECRBY", cacheBytes, redis.call("STRLEN", blobKey(id)))
  end
end

local function touch(id)
  redis.call("ZADD", cache, "XX", now, id)
  return redis.call("EXISTS", blobKey(id)) == 1
end

local function pin(holder, ids)
  for _, id in ipairs(ids) do
    if redis.call("SADD", holder, id) == 1 then
      redis.call("HINCRBY", pins, id, 1)
      leaveCache(id)
    end
  end
end

local function unpin(holder)
  for _, id in ipairs(redis.call("SMEMBERS", holder)) do
    if redis.call("HINCRBY", pins, id, -1) <= 0 then
      redis.call("HDEL", pins, id)
      enterCache(id)
    end
  end
  redis.call("DEL", holder)
end
`;

export const putBlob = new Script(`${blobFunctions}
local id, content, policy = args[1], args[2], cjson.decode(args[3])
local entries = prefix .. "blob-entries"
if touch(id) then return end
redis.call("SET", blobKey(id), content)
if redis.call("HEXISTS", pins, id) == 0 then
  redis.call("ZREM", cache, id)
  enterCache(id)
end
for _ = 1, 100 do
  local oldest = redis.call("ZRANGE", cache, 0, 0, "WITHSCORES")
  if #oldest == 0 then return redis.call("DEL", cacheBytes) end
  local age = now - oldest[2]
  local overBudget = tonumber(redis.call("GET", cacheBytes) or 0) > policy.budgetBytes
    or redis.call("ZCARD", cache) > policy.budgetCount + redis.call("HLEN", pins)
  if oldest[1] == id or age < (overBudget and policy.minAgeMs or policy.maxAgeMs) then return end
  leaveCache(oldest[1])
  redis.call("UNLINK", blobKey(oldest[1]))
  local entry = redis.call("HGET", entries, oldest[1])
  if entry and redis.call("GET", entry) == oldest[1] then redis.call("DEL", entry) end
  redis.call("HDEL", entries, oldest[1])
end
`);

/** Points a cache entry at a blob. The entry goes when the blob does, rather than linger for its own time. */
export const setEntry = new Script(`
local entry, id, ttl = args[1], args[2], args[3]
redis.call("SET", entry, id, "PX", ttl)
if redis.call("EXISTS", prefix .. "blob:" .. id) == 1 then redis.call("HSET", prefix .. "blob-entries", id, entry) end
`);

export const touchBlobs = new Script(`${blobFunctions}
for _, id in ipairs(args) do
  if not touch(id) then return 0 end
end
return 1
`);
