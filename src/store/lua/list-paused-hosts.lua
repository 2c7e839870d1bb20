local paused = {}
for _, name in ipairs(redis.call("ZRANGEBYSCORE", key("paused"), now + 1, "+inf")) do
  table.insert(paused, {name, tonumber(redis.call("ZSCORE", key("paused"), name))})
end
return paused
