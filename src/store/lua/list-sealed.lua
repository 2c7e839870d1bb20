-- Gives the key, the field and the key id of each encrypted value in these strings and hashes. A string's field is "".
local found = {}

local function note(name, field, value)
  if #value >= 5 and value:byte(1) == 2 then
    found[#found + 1] = { name, field, string.format("%02x%02x%02x%02x", value:byte(2, 5)) }
  end
end

for _, name in ipairs(args) do
  if redis.call("TYPE", name).ok == "string" then
    note(name, "", redis.call("GETRANGE", name, 0, 4))
  else
    local fields = redis.call("HGETALL", name)
    for at = 1, #fields, 2 do note(name, fields[at], fields[at + 1]) end
  end
end
return found
