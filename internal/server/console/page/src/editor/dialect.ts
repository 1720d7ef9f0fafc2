import { PostgreSQL, SQLDialect } from "@codemirror/lang-sql";

// The library's own list has hundreds of words, such as id, name and value, that are more often the names of columns.
export const keywords =
  `add all alter analyze and any array as asc begin between by cascade case cast check checkpoint close collate column
  commit conflict connection constraint copy create cross cube current_date current_timestamp current_user cursor database deallocate declare
  default deferrable delete desc discard distinct do domain drop else end enum escape except execute exists explain extension extract
  fetch filter following for foreign from full function generated grant group grouping having identity if ilike in index inner insert
  intersect into is isolation join key lateral left like limit local lock matched materialized merge natural not nothing nulls offset on
  only options or order outer over partition password preceding prepare primary publication range recursive references refresh reindex
  release rename replace reset returning returns revoke right role rollback rollup rows savepoint schema select sequence server set show
  similar subscription table tablesample temp temporary then to transaction truncate unbounded union unique update user using vacuum values
  verbose view when where window with within`.split(/\s+/);

export const typeNames =
  `bigint bigserial bool boolean bytea char date decimal double float4 float8 inet int int2 int4 int8 integer interval
  json jsonb numeric precision real serial smallint text time timestamp timestamptz tsvector uuid varchar`.split(/\s+/);

export const dialect = SQLDialect.define({ ...PostgreSQL.spec, keywords: keywords.join(" "), types: typeNames.join(" ") });
