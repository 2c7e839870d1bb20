local length, steps = args[1], {}
local last = math.floor(now / length)
for index = last - stepsPerPeriod + 1, last do
  table.insert(steps, {index * length, redis.call("HGETALL", key("tallies", length .. ":" .. index))})
end
return steps
