# A peer: jq keeps each change's first line in an object. It takes raw lines (-nrR), and the form as $form.
def envelope: fromjson | if $form == "kcat" then .payload | fromjson elif $form == "schema" then .payload else . end;

reduce inputs as $line ({};
  ($line | envelope | [.source.lsn, .op, .before, .after] | tojson) as $change
  | if has($change) then . else .[$change] = $line end)
| .[]
