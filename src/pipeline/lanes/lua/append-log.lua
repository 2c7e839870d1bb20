local id, line, maxLines = args[1], args[2], args[3]
if redis.call("EXISTS", key("deploy", id)) == 0 then return end
redis.call("XADD", key("deploy-log", id), "MAXLEN", "~", maxLines, "*", "line", line)
redis.call("PUBLISH", key("logged"), id)
