# Three filters are missing. Each is a bash script that reads standard input.
set -ex
[ "$(echo 'two words' | bash upper.sh)" = 'TWO WORDS' ]
[ "$(echo 'two words' | bash slug.sh)" = 'two-words' ]
[ "$(echo 'two words' | bash first.sh)" = 'two' ]
echo 'All three filters work.'
