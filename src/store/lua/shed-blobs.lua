-- Drops the oldest blobs of the cache. Its first write is a removal, which a full Redis still takes.
local minAgeMs = tonumber(args[1])
for _, id in ipairs(redis.call("ZRANGEBYSCORE", cache, "-inf", now - minAgeMs, "LIMIT", 0, 500)) do
  dropBlob(id)
end
