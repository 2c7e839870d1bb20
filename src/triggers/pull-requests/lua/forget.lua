-- Removes all of a pull request, unless its record has changed since it was read.
local repository, number, seen = args[1], args[2], args[3]
local requests = key("pull-requests", repository)
if (redis.call("HGET", requests, number) or "") ~= seen then return 0 end
redis.call("HDEL", requests, number)
redis.call("DEL", key("pull-request-notes", repository .. "#" .. number))
if redis.call("HLEN", requests) == redis.call("HEXISTS", requests, "tips") then redis.call("DEL", requests) end
return 1
