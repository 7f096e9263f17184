-- Postgres's image runs this once, through psql, when its volume is empty.
\getenv owner_password OWNER_PASSWORD
\getenv runtime_password RUNTIME_PASSWORD
CREATE ROLE hark_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE hark_runtime LOGIN PASSWORD :'runtime_password';
CREATE DATABASE hark OWNER hark_owner;
\connect hark
CREATE EXTENSION vector;
