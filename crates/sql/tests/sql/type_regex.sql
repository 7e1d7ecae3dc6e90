SELECT p, regexp_match(E'Foo bar\nbaz 1212', p) FROM unnest(ARRAY[
    'b..', 'F|Fo|Foo', '(F|Fo)(.*)', '(F|Fo)(o )?', '(.*?) (.*)', '.*?b', '(?i)fOO', '\mb\w+\M', '^baz', '(?n)^baz', 'r.b', '(?n)r.b', '(\d\d)\1',
    'ba(?=z)', '(?<!Foo )ba.', '[[:upper:]][^[:space:]]+', '[]a-b-]+', '\D{2,3}', '(x)?bar', '(?x) b a r # comment', '***=.', '\x46\157'
]) p;
SELECT 'a' ~ '(';
SELECT 'a' ~ '*';
SELECT 'a' ~ '[b-a]';
SELECT 'a' ~ 'a{256}';
SELECT 'a' ~ '\q';
SELECT 'É' ~* 'é', 'AB' ~* '^[a-b]+$', 'a' !~ 'b', 'a{' ~ 'a{';
SELECT regexp_replace('a1b22', '(\d+)', '<\1\&\\>', 'g'), regexp_replace('aaa', 'a', 'x', 2), regexp_replace('aaa', 'A', 'x', 1, 3, 'i'),
    regexp_replace('hé', '', '-', 'g');
SELECT regexp_matches('k=v;x=', '(\w)=(\w)?', 'g');
SELECT regexp_split_to_array(' a  b ', '\s+'), regexp_split_to_array('hé', ''), regexp_count('abab', 'ab', 2), regexp_like('A', 'a', 'i');
SELECT regexp_instr('éabab', 'a(b)', 1, 2, 1, '', 1), regexp_substr('a1b22', '\d+', 1, 2), substring('foobar' FROM 'o(.)a');
SELECT regexp_match('a', 'a', 'g');
SELECT regexp_count('a', 'a', 0);
SELECT 'a.c' SIMILAR TO 'a._', 'abc' SIMILAR TO 'a.c', 'abc' SIMILAR TO '%(b|d)%', '%' SIMILAR TO '[_%]',
    substring('aabcg' SIMILAR 'a*#"%#"g' ESCAPE '#');
