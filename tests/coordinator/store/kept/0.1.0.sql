-- A database written by release 0.1.0. Later releases must open it: never edit this file.
BEGIN TRANSACTION;
CREATE TABLE accounts (
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	heaters TEXT NOT NULL,
	parent TEXT,
	shares BIGINT NOT NULL,
	max_priority BIGINT NOT NULL,
	network BOOLEAN NOT NULL,
	closed BOOLEAN NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "accounts" VALUES('lab','customer','[]',NULL,3,-1,0,0);
INSERT INTO "accounts" VALUES('rendering','customer','[]','lab',1,5,0,0);
INSERT INTO "accounts" VALUES('flat','household','["tank"]',NULL,1,-1,0,0);
INSERT INTO "accounts" VALUES('operator','operator','[]',NULL,1,1000,1,0);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE attempts (
	job BIGINT NOT NULL,
	instance BIGINT NOT NULL,
	number BIGINT NOT NULL,
	seq BIGINT NOT NULL,
	ended_ms BIGINT NOT NULL,
	exit_status BIGINT,
	cpu_ms BIGINT NOT NULL,
	work_ms BIGINT NOT NULL,
	elapsed_ms BIGINT NOT NULL,
	energy_j BIGINT NOT NULL,
	charged BOOLEAN NOT NULL,
	site TEXT NOT NULL,
	heater TEXT NOT NULL,
	outcome TEXT NOT NULL,
	reason TEXT NOT NULL,
	source TEXT NOT NULL,
	files TEXT,
	stdout BLOB,
	stderr BLOB,
	PRIMARY KEY (job, instance, number)
);
INSERT INTO "attempts" VALUES(1,1,1,4294967304,1798194671112,0,270,1084,1560,108,1,'main','tank','completed','','model','[{"name":"sorted.txt","digest":"14c5e74c4b96ccef41cd94db73a9ec3348038ac094feca4fd897cecffa07cdae","size_bytes":6,"executable":false}]',X'310A',X'313233343636373130382037303838383839360A');
INSERT INTO "attempts" VALUES(1,2,1,4294967308,1798194671509,0,301,1617,1960,162,1,'main','tank','completed','','model','[{"name":"sorted.txt","digest":"14c5e74c4b96ccef41cd94db73a9ec3348038ac094feca4fd897cecffa07cdae","size_bytes":6,"executable":false}]',X'320A',X'313233343636373130382037303838383839360A');
INSERT INTO "attempts" VALUES(2,1,1,4294967315,1798194671774,1,11,151,151,15,1,'main','tank','failed','','model',NULL,NULL,NULL);
INSERT INTO "attempts" VALUES(2,1,2,4294967320,1798194671986,1,10,176,176,18,1,'main','tank','failed','','model',NULL,NULL,NULL);
CREATE TABLE counters (
	name TEXT NOT NULL,
	value BIGINT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('term',2);
INSERT INTO "counters" VALUES('epoch',1);
INSERT INTO "counters" VALUES('seq',4294967296);
CREATE TABLE drains (
	site TEXT NOT NULL,
	heater TEXT NOT NULL,
	deadline_ms BIGINT NOT NULL,
	PRIMARY KEY (site, heater)
);
INSERT INTO "drains" VALUES('main','tank',1798198272413);
CREATE TABLE heater_settings (
	heater TEXT NOT NULL,
	settings TEXT NOT NULL,
	revision BIGINT NOT NULL,
	PRIMARY KEY (heater)
);
INSERT INTO "heater_settings" VALUES('tank','{"mode": "heat", "target_mc": 58000, "away_mc": 15000, "boost_until_s": 0, "schedule": [], "time_zone": "UTC0", "cheap_hours": [], "comfort": 3, "filler": false, "hygiene": true, "hygiene_mc": 60000, "hygiene_hold_s": 3600, "hygiene_every_s": 604800, "remote_probe": false, "window_detection": false}',1);
CREATE TABLE job_files (
	job BIGINT NOT NULL,
	digest TEXT NOT NULL,
	kind TEXT NOT NULL,
	PRIMARY KEY (job, digest, kind)
);
INSERT INTO "job_files" VALUES(1,'4b259764fc01310c1ee10d979092d27e462b35750fa6df2be6156c50b0084794','input');
INSERT INTO "job_files" VALUES(1,'14c5e74c4b96ccef41cd94db73a9ec3348038ac094feca4fd897cecffa07cdae','result');
CREATE TABLE jobs (
	id BIGINT NOT NULL,
	submitted_ms BIGINT NOT NULL,
	account TEXT NOT NULL,
	request_key TEXT,
	spec TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES(1,1798194668061,'rendering','first','{"program":{"command":["sh","-c","sort n.txt > results/sorted.txt; echo $HYPOCAUST_INDEX; seq 9000000 | cksum >&2"],"inputs":[{"name":"n.txt","digest":"4b259764fc01310c1ee10d979092d27e462b35750fa6df2be6156c50b0084794","size_bytes":6}]},"name":"sort","array":{"last":2}}');
INSERT INTO "jobs" VALUES(2,1798194671562,'rendering',NULL,'{"program":{"command":["false"]},"retries":1}');
INSERT INTO "jobs" VALUES(3,1798194672019,'rendering',NULL,'{"program":{"command":["sleep","600"],"time_limit_ms":3600000,"memory_mb":64,"checkpoint_grace_ms":5000},"array":{"last":5,"step":2,"cap":1},"priority":5,"work_ms":600000}');
INSERT INTO "jobs" VALUES(4,1798194672081,'rendering',NULL,'{"program":{"command":["true"]},"after":[3]}');
CREATE TABLE ledger_heaters (
	heater TEXT NOT NULL,
	kind TEXT NOT NULL,
	source TEXT NOT NULL,
	day BIGINT NOT NULL,
	joules BIGINT NOT NULL,
	PRIMARY KEY (day, heater, kind, source)
);
INSERT INTO "ledger_heaters" VALUES('tank','jobs','model',20812,303);
CREATE TABLE ledger_jobs (
	kind TEXT NOT NULL,
	source TEXT NOT NULL,
	day BIGINT NOT NULL,
	job BIGINT NOT NULL,
	joules BIGINT NOT NULL,
	PRIMARY KEY (day, job, kind, source)
);
INSERT INTO "ledger_jobs" VALUES('jobs','model',20812,1,270);
INSERT INTO "ledger_jobs" VALUES('jobs','model',20812,2,33);
CREATE TABLE ledger_meters (
	heater TEXT NOT NULL,
	marks TEXT NOT NULL,
	board BIGINT NOT NULL,
	PRIMARY KEY (heater, board)
);
INSERT INTO "ledger_meters" VALUES('tank','[{"meter":1798194669250}]',0);
INSERT INTO "ledger_meters" VALUES('tank','[{"meter":981243103}]',-1);
CREATE TABLE ledger_sites (
	site TEXT NOT NULL,
	day BIGINT NOT NULL,
	own_j BIGINT NOT NULL,
	from_pool_j BIGINT NOT NULL,
	bought_j BIGINT NOT NULL,
	to_pool_j BIGINT NOT NULL,
	sold_j BIGINT NOT NULL,
	PRIMARY KEY (day, site)
);
CREATE TABLE open_instances (
	job BIGINT NOT NULL,
	instance BIGINT NOT NULL,
	number BIGINT NOT NULL,
	granted_ms BIGINT NOT NULL,
	started_ms BIGINT,
	failures BIGINT NOT NULL,
	rejections BIGINT NOT NULL,
	delayed_ms BIGINT NOT NULL,
	done_ms BIGINT NOT NULL,
	site TEXT,
	heater TEXT,
	checkpoint TEXT,
	PRIMARY KEY (job, instance)
);
INSERT INTO "open_instances" VALUES(3,1,1,1798194672019,1798194672121,0,0,0,0,'main','tank',NULL);
CREATE TABLE order_states (
	name TEXT NOT NULL,
	state TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "order_states" VALUES('priority','{"format":1,"at_ms":1798194672252,"charged":{"rendering":[302.99952767355916,0.5919990094285075]}}');
CREATE TABLE progress (
	job BIGINT NOT NULL,
	taken BIGINT NOT NULL,
	completed BIGINT NOT NULL,
	failed BIGINT NOT NULL,
	cancelled BIGINT NOT NULL,
	measured_ms BIGINT NOT NULL,
	ended_ms BIGINT,
	closed BOOLEAN NOT NULL,
	logs_expired BOOLEAN NOT NULL,
	files_expired BOOLEAN NOT NULL,
	reason TEXT NOT NULL,
	PRIMARY KEY (job)
);
INSERT INTO "progress" VALUES(1,2,2,0,0,2701,1798194671509,0,0,0,'');
INSERT INTO "progress" VALUES(2,1,0,1,0,0,1798194671986,0,0,0,'');
INSERT INTO "progress" VALUES(3,1,0,0,0,0,NULL,0,0,0,'');
INSERT INTO "progress" VALUES(4,0,0,0,0,0,NULL,0,0,0,'');
CREATE TABLE results (
	job BIGINT NOT NULL,
	instance BIGINT NOT NULL,
	seq BIGINT NOT NULL,
	ended_ms BIGINT NOT NULL,
	number BIGINT,
	state TEXT NOT NULL,
	PRIMARY KEY (job, instance)
);
INSERT INTO "results" VALUES(1,1,4294967305,1798194671112,1,'completed');
INSERT INTO "results" VALUES(1,2,4294967309,1798194671509,1,'completed');
INSERT INTO "results" VALUES(2,1,4294967321,1798194671986,2,'failed');
CREATE TABLE solar_forecasts (
	site TEXT NOT NULL,
	slots TEXT NOT NULL,
	PRIMARY KEY (site)
);
CREATE TABLE tokens (
	id TEXT NOT NULL,
	account TEXT NOT NULL,
	sha256 TEXT NOT NULL,
	label TEXT NOT NULL,
	created_ms BIGINT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "tokens" VALUES('089e28a7b383','rendering','d07f963c2bb7a3cc74a910e51ca0075b194da412a93737881f105a55156a988f','fixture',1798194662605);
INSERT INTO "tokens" VALUES('82aee2a4e4e8','operator','b7f2adc07cded8ce5ad0b34cf9c13032d7d53d8600b0fcafdbc1485c80124163','home folder',1798194667184);
CREATE TABLE uploads (
	digest TEXT NOT NULL,
	account TEXT NOT NULL,
	size_bytes BIGINT NOT NULL,
	used_ms BIGINT NOT NULL,
	PRIMARY KEY (digest, account)
);
INSERT INTO "uploads" VALUES('4b259764fc01310c1ee10d979092d27e462b35750fa6df2be6156c50b0084794','rendering',6,1798194668007);
CREATE INDEX jobs_by_account ON jobs (account, id);
CREATE UNIQUE INDEX jobs_by_key ON jobs (account, request_key);
CREATE INDEX results_in_order ON results (job, seq);
CREATE INDEX job_files_by_digest ON job_files (digest);
CREATE INDEX progress_unfinished ON progress (job) WHERE ended_ms IS NULL;
COMMIT;
