-- This runs at every boot, so each step does nothing the second time.
\set ON_ERROR_STOP on
SELECT 'CREATE ROLE "www-data" LOGIN' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'www-data') \gexec
SELECT 'CREATE DATABASE shop' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'shop') \gexec
\connect shop
CREATE TABLE IF NOT EXISTS orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, shipped boolean NOT NULL DEFAULT false);
GRANT SELECT, INSERT, UPDATE ON orders TO "www-data";
