BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE cases (
	id TEXT NOT NULL, 
	json TEXT NOT NULL, 
	arrived BIGINT NOT NULL, 
	day INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	action TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	priority DOUBLE NOT NULL, 
	due BIGINT, 
	probability DOUBLE, 
	worthwhile BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	closed INTEGER, 
	chance DOUBLE NOT NULL, 
	drawn BOOLEAN NOT NULL, 
	entered BOOLEAN NOT NULL, 
	analyst TEXT, 
	started BIGINT, 
	lease BIGINT, 
	minutes DOUBLE, 
	shift INTEGER, 
	chosen_for TEXT, 
	skipped_by TEXT, 
	escalated TEXT, 
	outcome TEXT, 
	finished BIGINT, 
	label INTEGER, 
	label_class TEXT, 
	labelled BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "cases" VALUES('c1','{"case_id":"c1","score":0.5,"amount":300}',1799658000,20829,1,'review','policy',14.9,1799661600,0.5,1,'done',20829,0.0,0,0,'ana',1799658000,NULL,10.0,20829,NULL,NULL,NULL,'positive',1799658000,1,NULL,1799658000);
INSERT INTO "cases" VALUES('c2','{"case_id":"c2","score":0.5,"amount":200}',1799658000,20829,1,'review','policy',9.9,1799661600,0.5,1,'in_review',NULL,0.0,0,0,'ana',1799658000,1799659800,10.0,20829,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "cases" VALUES('c3','{"case_id":"c3","score":0.5,"amount":100}',1799658000,20829,1,'review','policy',4.9,1799661600,0.5,1,'open',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "cases" VALUES('c4','{"case_id":"c4","score":0.5,"amount":1}',1799658000,20829,1,'pass','policy',-0.05,NULL,0.5,0,'passed',20829,0.0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE credentials (
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created BIGINT NOT NULL, 
	author TEXT NOT NULL, 
	expires BIGINT, 
	revoked BIGINT, 
	seen_version INTEGER, 
	digest TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
INSERT INTO "credentials" VALUES('f79e9f3cc519ca98','link','kim','lead',1799658000,'kim',1799917200,NULL,NULL,'b50aa3ad33839a544cfac04e7a9a673cbc00ffdd8a86ed677c9b3dafb286febb');
CREATE TABLE days (
	day INTEGER NOT NULL, 
	absent TEXT NOT NULL, 
	sampled BOOLEAN NOT NULL, 
	PRIMARY KEY (day)
);
INSERT INTO "days" VALUES(20829,'[]',0);
CREATE TABLE events (
	seq INTEGER NOT NULL, 
	time BIGINT NOT NULL, 
	event TEXT NOT NULL, 
	case_id TEXT, 
	action TEXT, 
	analyst TEXT, 
	outcome TEXT, 
	reason TEXT, 
	author TEXT, 
	PRIMARY KEY (seq)
);
INSERT INTO "events" VALUES(1,1799658000,'scenario',NULL,NULL,NULL,NULL,'To begin with.','kim');
INSERT INTO "events" VALUES(2,1799658000,'arrived','c1','review',NULL,NULL,'policy',NULL);
INSERT INTO "events" VALUES(3,1799658000,'arrived','c2','review',NULL,NULL,'policy',NULL);
INSERT INTO "events" VALUES(4,1799658000,'arrived','c3','review',NULL,NULL,'policy',NULL);
INSERT INTO "events" VALUES(5,1799658000,'arrived','c4','pass',NULL,NULL,'policy',NULL);
INSERT INTO "events" VALUES(6,1799658000,'started','c1',NULL,'ana',NULL,NULL,NULL);
INSERT INTO "events" VALUES(7,1799658000,'finished','c1',NULL,'ana','positive',NULL,NULL);
INSERT INTO "events" VALUES(8,1799658000,'started','c2',NULL,'ana',NULL,NULL,NULL);
INSERT INTO "events" VALUES(9,1799658000,'labelled','c1',NULL,NULL,'positive',NULL,'shop');
CREATE TABLE histories (
	number INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	contents BLOB NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "histories" VALUES(1,'h.csv',X'636173655F69642C646174652C73636F72652C616D6F756E740A68312C323032372D30312D30385431303A30303A30302C302E352C35300A');
CREATE TABLE versions (
	number INTEGER NOT NULL, 
	time BIGINT NOT NULL, 
	author TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "versions" VALUES(1,1799658000,'kim','To begin with.','{"name":"scenario","currency":"","columns":{},"labels":{"positive":[],"negative":[],"unknown":[]},"lower_is_riskier":false,"probability":"score","calibration":{"uses":[]},"assumptions":{},"lookups":{},"costs":{"miss":"amount","review":1,"false_alarm":0,"effectiveness":1},"handling_minutes":10,"analysts":[{"name":"ana","days_off":[],"speed":1.0,"catch_rate":1,"false_block_rate":0},{"name":"bo","days_off":[],"speed":1.0,"catch_rate":1,"false_block_rate":0}],"rules":[],"deadline":{"minutes":60},"sensitivity":{},"input":{"one_currency":false}}');
CREATE INDEX ix_cases_closed ON cases (closed);
COMMIT;
