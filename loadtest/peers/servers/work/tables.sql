-- The tables of the SQL routes, for SQLite and PostgreSQL alike.
create table users (id integer primary key, name text, email text, score double precision, active boolean);
create table notes (id integer primary key, body text not null);

with recursive ids(i) as (select 0 union all select i + 1 from ids where i < 99999)
insert into users select i, 'user ' || i, 'user' || i || '@example.com', i % 1000 / 8.0, i % 2 = 0 from ids;

analyze users;
