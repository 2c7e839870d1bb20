-- Counts a use of each blob. Gives 1 if all of them are there.
local keyIds = args[1]
for at = 2, #args do
  if not touch(args[at], keyIds) then return 0 end
end
return 1
