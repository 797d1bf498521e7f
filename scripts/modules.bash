# What the scripts know about our modules. Source it from the top of the checkout.

root_module=github.com/skipstone/skipstone

# The folders of the modules that users fetch, each after those that it imports.
published=(. bloomblock/pebblev1 bloomblock/pebblev2 segment/sst cmd/skipstone)

# module_dirs prints the folder of every module, published or not.
module_dirs() {
  git ls-files --cached --others --exclude-standard go.mod '*/go.mod' | xargs -n 1 dirname
}

# module_path DIR prints the import path of the module in a folder.
module_path() {
  if [ "$1" = . ]; then
    echo "$root_module"
  else
    echo "$root_module/$1"
  fi
}

# tested_packages prints a line for each package that has tests: its path, and then all that they link.
tested_packages() {
  go list -test -f '{{.ImportPath}} {{join .Deps " "}}' work | sed -n 's/^\([^ ]*\)\.test /\1 /p'
}

# core_packages prints the tested packages that link none of the large dependencies, which take minutes to compile.
core_packages() {
  tested_packages | grep -Ev 'cockroachdb|aws-sdk|prometheus|parquet-go' | cut -d ' ' -f 1 |
    grep -Ev 'bench|internal/(input|test/project)$|replay$'
}

# write_standalone_modfile DIR OUT writes OUT/go.mod and OUT/go.sum, with which the module in DIR builds outside the
# workspace: on its own versions, and with its siblings taken from this checkout. Pass it to go as -modfile.
write_standalone_modfile() {
  local dir=$1 out=$2 sibling
  mkdir -p "$out"
  cp "$dir/go.mod" "$dir/go.sum" "$out"
  for sibling in "${published[@]}"; do
    if [ "$sibling" != "$dir" ]; then
      GOWORK=off go mod edit -replace "$(module_path "$sibling")=$PWD/$sibling" "$out/go.mod"
    fi
  done
  GOWORK=off go mod tidy -C "$dir" -modfile "$out/go.mod" 2> >(grep -v "^go: found $root_module" >&2)
}
