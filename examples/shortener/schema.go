package main

// migrations run on both databases. Append to them, and never change one that has been released.
var migrations = []string{`
	create table users (
		id            text primary key,
		email         text not null unique,
		password_hash text not null
	);
	create table tokens (
		hash    text primary key,
		owner   text not null references users,
		expires timestamp not null -- in UTC
	);
	create index tokens_by_owner on tokens (owner);
	create table links (
		id     text primary key, -- a code can be deleted and taken again; an id cannot
		owner  text not null references users,
		code   text not null unique,
		url    text not null,
		clicks bigint not null default 0
	);
	create index links_by_owner on links (owner, code);
	create table flushes (
		replica text primary key,
		number  bigint not null -- of the last batch of clicks that it saved
	)`,
}
