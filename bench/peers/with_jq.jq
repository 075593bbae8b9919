# A peer: jq with an object as its set. It takes raw lines (-nrR), and the form as $form.
foreach inputs as $line ({seen: {}};
  ($line | fromjson | if $form == "kcat" then .payload | fromjson elif $form == "schema" then .payload else . end
    | [.source.lsn, .op, .before, .after] | tojson) as $change
  | .is_new = (.seen[$change] | not)
  | .seen[$change] = true;
  select(.is_new) | $line)
