-- Takes a key, a reservation and its seconds. Gives the reservation that came first.
redis.call("SET", args[1], args[2], "NX", "EX", args[3])
return redis.call("GET", args[1])
