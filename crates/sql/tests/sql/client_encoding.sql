\verbose
SET client_encoding = 'latin-1';
SELECT chr(233), length('é');
SELECT chr(8364);
SET NAMES 'WIN1252';
SELECT chr(8364);
SET client_encoding = 'klingon';
SET client_encoding = '''utf-8''';
SELECT chr(8364), nowhere;
SELECT 'é€', nowhere;
\parse - : SELECT $1::text
\bind - - 0xff
\sync
