local name, ms = args[1], args[2]
redis.call("ZREMRANGEBYSCORE", key("paused"), "-inf", now)
redis.call("ZADD", key("paused"), "GT", now + ms, name)
