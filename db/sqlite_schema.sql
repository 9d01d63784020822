-- What the migrations make of a new SQLite file. `make schema` writes this file.
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE cases (
	id INTEGER NOT NULL, 
	hash TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	question TEXT, 
	fields TEXT NOT NULL, 
	CONSTRAINT pk_cases PRIMARY KEY (id), 
	CONSTRAINT uq_cases_hash UNIQUE (hash)
);

CREATE TABLE chunks (
	id INTEGER NOT NULL, 
	hash TEXT NOT NULL, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_chunks PRIMARY KEY (id), 
	CONSTRAINT uq_chunks_hash UNIQUE (hash)
);

CREATE TABLE datasets (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	created_at DATETIME NOT NULL, primary_metrics TEXT, corpus_id INTEGER CONSTRAINT fk_datasets_corpus_id REFERENCES corpora (id), 
	CONSTRAINT pk_datasets PRIMARY KEY (id), 
	CONSTRAINT uq_datasets_name UNIQUE (name)
);

CREATE TABLE measures (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	by_majority BOOLEAN NOT NULL, 
	declaration TEXT NOT NULL, 
	CONSTRAINT pk_measures PRIMARY KEY (id), 
	CONSTRAINT uq_measures_key UNIQUE ("key"), 
	CONSTRAINT uq_measures_name UNIQUE (name)
);

CREATE TABLE reviewers (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	is_model BOOLEAN NOT NULL, 
	disabled_at DATETIME, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_reviewers PRIMARY KEY (id), 
	CONSTRAINT uq_reviewers_folded_name UNIQUE (folded_name)
);

CREATE TABLE rubrics (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	definition TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_rubrics PRIMARY KEY (id), 
	CONSTRAINT uq_rubrics_name_version UNIQUE (name, version)
);

CREATE TABLE dataset_versions (
	id INTEGER NOT NULL, 
	dataset_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	fingerprint TEXT NOT NULL, 
	questions_fingerprint TEXT NOT NULL, 
	note TEXT NOT NULL, 
	created_at DATETIME NOT NULL, author TEXT, is_study_split BOOLEAN DEFAULT 0 NOT NULL, withdrawn_at DATETIME, withdrawn_by TEXT, 
	CONSTRAINT pk_dataset_versions PRIMARY KEY (id), 
	CONSTRAINT fk_dataset_versions_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id), 
	CONSTRAINT uq_dataset_versions_dataset_id_number UNIQUE (dataset_id, number)
);

CREATE TABLE dataset_members (
	version_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	case_id INTEGER NOT NULL, 
	CONSTRAINT pk_dataset_members PRIMARY KEY (version_id, position), 
	CONSTRAINT fk_dataset_members_case_id FOREIGN KEY(case_id) REFERENCES cases (id), 
	CONSTRAINT fk_dataset_members_version_id FOREIGN KEY(version_id) REFERENCES dataset_versions (id)
)
 WITHOUT ROWID

;

CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	version_id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	cases INTEGER NOT NULL, 
	columns TEXT NOT NULL, 
	notes TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, provenance TEXT, staged_at DATETIME, note TEXT, archived_at DATETIME, shape TEXT, later_repeats INTEGER DEFAULT '0' NOT NULL, input_paths TEXT, 
	CONSTRAINT fk_runs_version_id FOREIGN KEY(version_id) REFERENCES dataset_versions (id), 
	CONSTRAINT uq_runs_name UNIQUE (name)
);

CREATE TABLE outputs (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	case_id INTEGER NOT NULL, 
	answer TEXT, 
	error TEXT, 
	fields TEXT NOT NULL, 
	CONSTRAINT pk_outputs PRIMARY KEY (id), 
	CONSTRAINT fk_outputs_case_id FOREIGN KEY(case_id) REFERENCES cases (id), 
	CONSTRAINT fk_outputs_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_outputs_case_id_run_id UNIQUE (case_id, run_id)
);

CREATE TABLE run_metrics (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	declaration TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	CONSTRAINT fk_run_metrics_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_run_metrics_run_id_name UNIQUE (run_id, name)
);

CREATE TABLE slices (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	tag TEXT NOT NULL, 
	value TEXT NOT NULL, 
	cases INTEGER NOT NULL, 
	CONSTRAINT pk_slices PRIMARY KEY (id), 
	CONSTRAINT fk_slices_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_slices_run_id_tag_value UNIQUE (run_id, tag, value)
);

CREATE TABLE aggregates (
	run_metric_id INTEGER NOT NULL, 
	value DOUBLE, 
	low DOUBLE, 
	high DOUBLE, 
	scored INTEGER NOT NULL, 
	skipped INTEGER NOT NULL, 
	errors INTEGER NOT NULL, distinct_cases INTEGER, units INTEGER, is_outdated BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_aggregates PRIMARY KEY (run_metric_id), 
	CONSTRAINT fk_aggregates_run_metric_id FOREIGN KEY(run_metric_id) REFERENCES run_metrics (id) ON DELETE CASCADE
);

CREATE TABLE retrievals (
	output_id INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	passage_id TEXT, 
	chunk_id INTEGER, 
	CONSTRAINT pk_retrievals PRIMARY KEY (output_id, rank), 
	CONSTRAINT fk_retrievals_chunk_id FOREIGN KEY(chunk_id) REFERENCES chunks (id), 
	CONSTRAINT fk_retrievals_output_id FOREIGN KEY(output_id) REFERENCES outputs (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE score_notes (
	run_metric_id INTEGER NOT NULL, 
	output_id INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	spans TEXT, claims TEXT, 
	CONSTRAINT pk_score_notes PRIMARY KEY (run_metric_id, output_id), 
	CONSTRAINT fk_score_notes_run_metric_id FOREIGN KEY(run_metric_id) REFERENCES run_metrics (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE scores (
	run_metric_id INTEGER NOT NULL, 
	output_id INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	value DOUBLE, 
	note_of INTEGER, 
	CONSTRAINT pk_scores PRIMARY KEY (run_metric_id, output_id), 
	CONSTRAINT ck_scores_value_only_when_ok CHECK ((status = 'ok') = (value IS NOT NULL)), 
	CONSTRAINT ck_scores_status CHECK (status IN ('ok', 'skipped', 'error')), 
	CONSTRAINT ck_scores_finite CHECK (value BETWEEN -1e300 AND 1e300), 
	CONSTRAINT fk_scores_run_metric_id FOREIGN KEY(run_metric_id) REFERENCES run_metrics (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE slice_members (
	slice_id INTEGER NOT NULL, 
	output_id INTEGER NOT NULL, 
	CONSTRAINT pk_slice_members PRIMARY KEY (slice_id, output_id), 
	CONSTRAINT fk_slice_members_slice_id FOREIGN KEY(slice_id) REFERENCES slices (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE judgments (
	id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	reviewer_id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	state TEXT NOT NULL, 
	answers TEXT NOT NULL, 
	comment TEXT NOT NULL, 
	flagged BOOLEAN NOT NULL, 
	spans TEXT NOT NULL, 
	duration_ms INTEGER, 
	token TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_judgments PRIMARY KEY (id), 
	CONSTRAINT ck_judgments_kind CHECK (kind IN ('label', 'ruling')), 
	CONSTRAINT ck_judgments_state CHECK (state IN ('given', 'skipped', 'withdrawn')), 
	CONSTRAINT fk_judgments_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id), 
	CONSTRAINT fk_judgments_reviewer_id FOREIGN KEY(reviewer_id) REFERENCES reviewers (id), 
	CONSTRAINT uq_judgments_item_id_reviewer_id_revision UNIQUE (item_id, reviewer_id, revision), 
	CONSTRAINT uq_judgments_token UNIQUE (token)
);

CREATE TABLE slots (
	id INTEGER NOT NULL, 
	queue_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	reviewer_id INTEGER, 
	leased_until DATETIME, 
	done BOOLEAN NOT NULL, closed_at DATETIME, 
	CONSTRAINT pk_slots PRIMARY KEY (id), 
	CONSTRAINT fk_slots_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id), 
	CONSTRAINT fk_slots_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id), 
	CONSTRAINT fk_slots_reviewer_id FOREIGN KEY(reviewer_id) REFERENCES reviewers (id), 
	CONSTRAINT uq_slots_item_id_number UNIQUE (item_id, number), 
	CONSTRAINT uq_slots_item_id_reviewer_id UNIQUE (item_id, reviewer_id)
);

CREATE TABLE judgment_values (
	judgment_id INTEGER NOT NULL, 
	measure_id INTEGER NOT NULL, 
	value DOUBLE NOT NULL, 
	CONSTRAINT pk_judgment_values PRIMARY KEY (judgment_id, measure_id), 
	CONSTRAINT fk_judgment_values_judgment_id FOREIGN KEY(judgment_id) REFERENCES judgments (id), 
	CONSTRAINT fk_judgment_values_measure_id FOREIGN KEY(measure_id) REFERENCES measures (id)
);

CREATE TABLE dataset_changes (
	id INTEGER NOT NULL, 
	dataset_id INTEGER NOT NULL, 
	version_id INTEGER, 
	"key" TEXT NOT NULL, 
	case_id INTEGER, 
	action TEXT NOT NULL, 
	author TEXT NOT NULL, 
	discarded BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, base_number INTEGER, token TEXT, 
	CONSTRAINT pk_dataset_changes PRIMARY KEY (id), 
	CONSTRAINT fk_dataset_changes_case_id FOREIGN KEY(case_id) REFERENCES cases (id), 
	CONSTRAINT fk_dataset_changes_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id), 
	CONSTRAINT fk_dataset_changes_version_id FOREIGN KEY(version_id) REFERENCES dataset_versions (id)
);

CREATE TABLE replies (
	"key" TEXT NOT NULL, 
	model TEXT NOT NULL, 
	text TEXT NOT NULL, 
	finish TEXT NOT NULL, 
	input_tokens INTEGER, 
	output_tokens INTEGER, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_replies PRIMARY KEY ("key")
);

CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind TEXT NOT NULL, 
	run_id INTEGER, 
	state TEXT NOT NULL, 
	request TEXT NOT NULL, 
	by_worker BOOLEAN NOT NULL, 
	author TEXT, 
	holder TEXT, 
	beat_at DATETIME NOT NULL, 
	cancelling BOOLEAN NOT NULL, 
	restarts INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	seconds_left DOUBLE, 
	message TEXT NOT NULL, 
	estimate TEXT, 
	calls BIGINT NOT NULL, 
	cached BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	unmetered BIGINT NOT NULL, 
	cost DOUBLE, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT ck_jobs_state CHECK (state IN ('queued', 'ready', 'running', 'done', 'over_budget', 'cancelled', 'interrupted', 'failed')), 
	CONSTRAINT fk_jobs_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE diagnoses (
	id INTEGER NOT NULL, 
	"database" TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	report TEXT NOT NULL, name TEXT, 
	CONSTRAINT pk_diagnoses PRIMARY KEY (id)
);

CREATE TABLE pending_outputs (
	asking TEXT NOT NULL, 
	case_key TEXT NOT NULL, 
	output TEXT NOT NULL, 
	CONSTRAINT pk_pending_outputs PRIMARY KEY (asking, case_key)
);

CREATE TABLE calibrations (
	id INTEGER NOT NULL, 
	parameters TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	author TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_calibrations PRIMARY KEY (id)
);

CREATE TABLE streams (
	run_id INTEGER NOT NULL, 
	token_hash TEXT, 
	settings TEXT NOT NULL, 
	scored_to BIGINT NOT NULL, 
	problem TEXT NOT NULL, spent_budget DOUBLE, retention_applied_at DATETIME, 
	CONSTRAINT pk_streams PRIMARY KEY (run_id), 
	CONSTRAINT uq_streams_token_hash UNIQUE (token_hash), 
	CONSTRAINT fk_streams_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE stream_records (
	output_id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	logged_at DATETIME NOT NULL, 
	user_hash TEXT, 
	CONSTRAINT pk_stream_records PRIMARY KEY (output_id), 
	CONSTRAINT uq_stream_records_run_id_key UNIQUE (run_id, "key"), 
	CONSTRAINT fk_stream_records_output_id FOREIGN KEY(output_id) REFERENCES outputs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_stream_records_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE feedback (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	token TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	value TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT ck_feedback_kind CHECK (kind IN ('thumbs', 'click', 'report')), 
	CONSTRAINT uq_feedback_run_id_key_token UNIQUE (run_id, "key", token), 
	CONSTRAINT fk_feedback_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE pending_spans (
	run_id INTEGER NOT NULL, 
	trace_id TEXT NOT NULL, 
	span_id TEXT NOT NULL, 
	span TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_pending_spans PRIMARY KEY (run_id, trace_id, span_id), 
	CONSTRAINT fk_pending_spans_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE studies (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	setup TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	outcome TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_studies PRIMARY KEY (id), 
	CONSTRAINT uq_studies_name UNIQUE (name), 
	CONSTRAINT fk_studies_job_id FOREIGN KEY(job_id) REFERENCES jobs (id)
);

CREATE TABLE study_rounds (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_study_rounds PRIMARY KEY (study_id, number), 
	CONSTRAINT fk_study_rounds_study_id FOREIGN KEY(study_id) REFERENCES studies (id)
);

CREATE TABLE packed_scores (
	run_metric_id INTEGER NOT NULL, 
	arrays TEXT NOT NULL, 
	patterns TEXT NOT NULL, 
	CONSTRAINT pk_packed_scores PRIMARY KEY (run_metric_id), 
	CONSTRAINT fk_packed_scores_run_metric_id FOREIGN KEY(run_metric_id) REFERENCES aggregates (run_metric_id) ON DELETE CASCADE
);

CREATE TABLE column_mappings (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	files TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_column_mappings PRIMARY KEY (id), 
	CONSTRAINT uq_column_mappings_name UNIQUE (name)
);

CREATE TABLE former_run_names (
	name TEXT NOT NULL, 
	run_id INTEGER NOT NULL, 
	CONSTRAINT pk_former_run_names PRIMARY KEY (name), 
	CONSTRAINT fk_former_run_names_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE baselines (
	dataset_id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	CONSTRAINT pk_baselines PRIMARY KEY (dataset_id), 
	CONSTRAINT fk_baselines_dataset_id FOREIGN KEY(dataset_id) REFERENCES datasets (id), 
	CONSTRAINT fk_baselines_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_baselines_run_id UNIQUE (run_id)
);

CREATE TABLE judges (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	criterion TEXT NOT NULL, 
	queue_id INTEGER, 
	in_force INTEGER NOT NULL, 
	CONSTRAINT pk_judges PRIMARY KEY (id), 
	CONSTRAINT fk_judges_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id) ON DELETE SET NULL, 
	CONSTRAINT uq_judges_name UNIQUE (name)
);

CREATE TABLE judge_versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	judge_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	definition TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	parent INTEGER, 
	author TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT fk_judge_versions_judge_id FOREIGN KEY(judge_id) REFERENCES judges (id) ON DELETE CASCADE, 
	CONSTRAINT uq_judge_versions_judge_id_number UNIQUE (judge_id, number)
);

CREATE TABLE judge_verdicts (
	version_id INTEGER NOT NULL, 
	asking TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	output_id INTEGER NOT NULL, 
	rival_id INTEGER, 
	verdict TEXT NOT NULL, 
	CONSTRAINT pk_judge_verdicts PRIMARY KEY (version_id, asking, "key"), 
	CONSTRAINT fk_judge_verdicts_version_id FOREIGN KEY(version_id) REFERENCES judge_versions (id) ON DELETE CASCADE, 
	CONSTRAINT fk_judge_verdicts_output_id FOREIGN KEY(output_id) REFERENCES outputs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_judge_verdicts_rival_id FOREIGN KEY(rival_id) REFERENCES outputs (id) ON DELETE CASCADE
);

CREATE TABLE test_looks (
	id INTEGER NOT NULL, 
	queue_id INTEGER NOT NULL, 
	criterion TEXT NOT NULL, 
	author TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_test_looks PRIMARY KEY (id), 
	CONSTRAINT fk_test_looks_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id) ON DELETE CASCADE
);

CREATE TABLE adjudication_requests (
	id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	author TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_adjudication_requests PRIMARY KEY (id), 
	CONSTRAINT fk_adjudication_requests_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id)
);

CREATE TABLE corpora (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	passages INTEGER NOT NULL, 
	terms BIGINT NOT NULL, 
	next_number BIGINT NOT NULL, 
	created_at DATETIME NOT NULL, staged_at DATETIME, 
	CONSTRAINT pk_corpora PRIMARY KEY (id), 
	CONSTRAINT uq_corpora_name UNIQUE (name)
);

CREATE TABLE corpus_passages (
	corpus_id INTEGER NOT NULL, 
	number BIGINT NOT NULL, 
	"key" TEXT NOT NULL, 
	file TEXT NOT NULL, 
	document TEXT NOT NULL, 
	page INTEGER, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_corpus_passages PRIMARY KEY (corpus_id, number), 
	CONSTRAINT fk_corpus_passages_corpus_id FOREIGN KEY(corpus_id) REFERENCES corpora (id) ON DELETE CASCADE, 
	CONSTRAINT uq_corpus_passages_corpus_id_key UNIQUE (corpus_id, "key")
);

CREATE TABLE corpus_terms (
	corpus_id INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	postings TEXT NOT NULL, 
	CONSTRAINT pk_corpus_terms PRIMARY KEY (corpus_id, term), 
	CONSTRAINT fk_corpus_terms_corpus_id FOREIGN KEY(corpus_id) REFERENCES corpora (id) ON DELETE CASCADE
);

CREATE TABLE accounts (
	reviewer_id INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	email TEXT, 
	invitation_hash TEXT, 
	CONSTRAINT pk_accounts PRIMARY KEY (reviewer_id), 
	CONSTRAINT ck_accounts_role CHECK (role IN ('viewer', 'reviewer', 'editor', 'admin')), 
	CONSTRAINT fk_accounts_reviewer_id FOREIGN KEY(reviewer_id) REFERENCES reviewers (id), 
	CONSTRAINT uq_accounts_email UNIQUE (email), 
	CONSTRAINT uq_accounts_invitation_hash UNIQUE (invitation_hash)
);

CREATE TABLE queue_items (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	queue_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	output_id INTEGER, 
	rival_id INTEGER, 
	passage_rank INTEGER, 
	sampling TEXT NOT NULL, 
	probability DOUBLE, 
	CONSTRAINT fk_queue_items_output_id FOREIGN KEY(output_id) REFERENCES outputs (id), 
	CONSTRAINT fk_queue_items_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id), 
	CONSTRAINT fk_queue_items_rival_id FOREIGN KEY(rival_id) REFERENCES outputs (id), 
	CONSTRAINT uq_queue_items_queue_id_key UNIQUE (queue_id, "key")
);

CREATE TABLE queues (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	rubric_id INTEGER NOT NULL, 
	mode TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	created_at DATETIME NOT NULL, closed_at DATETIME, archived_at DATETIME, 
	CONSTRAINT ck_queues_mode CHECK (mode IN ('answers', 'pairs', 'passages', 'cases')), 
	CONSTRAINT fk_queues_rubric_id FOREIGN KEY(rubric_id) REFERENCES rubrics (id), 
	CONSTRAINT uq_queues_name UNIQUE (name)
);

CREATE TABLE queued_cases (
	item_id INTEGER NOT NULL, 
	case_id INTEGER NOT NULL, 
	writer_id INTEGER, 
	CONSTRAINT pk_queued_cases PRIMARY KEY (item_id), 
	CONSTRAINT fk_queued_cases_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id) ON DELETE CASCADE, 
	CONSTRAINT fk_queued_cases_case_id FOREIGN KEY(case_id) REFERENCES cases (id), 
	CONSTRAINT fk_queued_cases_writer_id FOREIGN KEY(writer_id) REFERENCES reviewers (id)
);

CREATE TABLE reassignments (
	id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	assignee_id INTEGER, 
	last_judgment_id BIGINT NOT NULL, 
	CONSTRAINT pk_reassignments PRIMARY KEY (id), 
	CONSTRAINT fk_reassignments_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id), 
	CONSTRAINT fk_reassignments_assignee_id FOREIGN KEY(assignee_id) REFERENCES reviewers (id)
);

CREATE TABLE repeats (
	run_id INTEGER NOT NULL, 
	output_id INTEGER NOT NULL, 
	first_output_id INTEGER NOT NULL, 
	CONSTRAINT pk_repeats PRIMARY KEY (run_id, output_id), 
	CONSTRAINT fk_repeats_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE reused_labels (
	item_id INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	CONSTRAINT pk_reused_labels PRIMARY KEY (item_id), 
	CONSTRAINT fk_reused_labels_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id) ON DELETE CASCADE, 
	CONSTRAINT fk_reused_labels_source_id FOREIGN KEY(source_id) REFERENCES queue_items (id) ON DELETE CASCADE
);

CREATE TABLE blends (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	definition TEXT NOT NULL, 
	author TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_blends PRIMARY KEY (id), 
	CONSTRAINT uq_blends_name_version UNIQUE (name, version)
);

CREATE TABLE controls (
	id INTEGER NOT NULL, 
	queue_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	CONSTRAINT pk_controls PRIMARY KEY (id), 
	CONSTRAINT fk_controls_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id) ON DELETE CASCADE, 
	CONSTRAINT fk_controls_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id) ON DELETE CASCADE, 
	CONSTRAINT uq_controls_queue_id_item_id UNIQUE (queue_id, item_id)
);

CREATE TABLE handouts (
	id INTEGER NOT NULL, 
	queue_id INTEGER NOT NULL, 
	reviewer_id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	is_control BOOLEAN NOT NULL, 
	place INTEGER, 
	CONSTRAINT pk_handouts PRIMARY KEY (id), 
	CONSTRAINT fk_handouts_queue_id FOREIGN KEY(queue_id) REFERENCES queues (id) ON DELETE CASCADE, 
	CONSTRAINT fk_handouts_reviewer_id FOREIGN KEY(reviewer_id) REFERENCES reviewers (id) ON DELETE CASCADE, 
	CONSTRAINT fk_handouts_item_id FOREIGN KEY(item_id) REFERENCES queue_items (id) ON DELETE CASCADE, 
	CONSTRAINT uq_handouts_queue_id_reviewer_id_is_control_item_id UNIQUE (queue_id, reviewer_id, is_control, item_id)
);

CREATE TABLE control_labels (
	id INTEGER NOT NULL, 
	handout_id INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	token TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_control_labels PRIMARY KEY (id), 
	CONSTRAINT fk_control_labels_handout_id FOREIGN KEY(handout_id) REFERENCES handouts (id), 
	CONSTRAINT uq_control_labels_token UNIQUE (token)
);

CREATE TABLE themes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	is_complaint BOOLEAN NOT NULL, 
	is_kept BOOLEAN NOT NULL, 
	CONSTRAINT uq_themes_folded_name UNIQUE (folded_name)
);

CREATE TABLE comment_themes (
	"key" TEXT NOT NULL, 
	theme_id INTEGER, 
	placed_by TEXT NOT NULL, 
	CONSTRAINT pk_comment_themes PRIMARY KEY ("key"), 
	CONSTRAINT ck_comment_themes_placed_by CHECK (placed_by IN ('wording', 'judge', 'person')), 
	CONSTRAINT fk_comment_themes_theme_id FOREIGN KEY(theme_id) REFERENCES themes (id)
);

CREATE TABLE database_setups (
	"database" TEXT NOT NULL, 
	content TEXT NOT NULL, 
	CONSTRAINT pk_database_setups PRIMARY KEY ("database")
);

CREATE TABLE fix_trials (
	id INTEGER NOT NULL, 
	"database" TEXT NOT NULL, 
	fix_key TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	report TEXT NOT NULL, 
	CONSTRAINT pk_fix_trials PRIMARY KEY (id)
);

CREATE TABLE packed_blocks (
	run_id INTEGER NOT NULL, 
	part TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	run_metric_id INTEGER, 
	size INTEGER NOT NULL, 
	arrays TEXT NOT NULL, 
	CONSTRAINT pk_packed_blocks PRIMARY KEY (run_id, part, number), 
	CONSTRAINT fk_packed_blocks_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_packed_blocks_run_metric_id FOREIGN KEY(run_metric_id) REFERENCES run_metrics (id) ON DELETE CASCADE
);

CREATE TABLE erasures (
	id INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	stream TEXT, 
	author TEXT, 
	found INTEGER NOT NULL, 
	erased INTEGER NOT NULL, 
	leftovers TEXT, 
	created_at DATETIME NOT NULL, 
	touched_at DATETIME NOT NULL, 
	CONSTRAINT pk_erasures PRIMARY KEY (id)
);

CREATE TABLE erased_ids (
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	CONSTRAINT pk_erased_ids PRIMARY KEY (run_id, "key"), 
	CONSTRAINT fk_erased_ids_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE TABLE reply_subjects (
	"key" TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	CONSTRAINT pk_reply_subjects PRIMARY KEY ("key", subject), 
	CONSTRAINT fk_reply_subjects_key FOREIGN KEY("key") REFERENCES replies ("key") ON DELETE CASCADE
)
 WITHOUT ROWID

;

CREATE INDEX ix_cases_key ON cases ("key");

CREATE INDEX ix_dataset_versions_fingerprint ON dataset_versions (fingerprint);

CREATE INDEX ix_dataset_members_case_id ON dataset_members (case_id);

CREATE INDEX ix_runs_version_id ON runs (version_id);

CREATE INDEX ix_outputs_run_id_id ON outputs (run_id, id);

CREATE INDEX ix_judgments_reviewer_id ON judgments (reviewer_id);

CREATE INDEX ix_slots_queue_id_done_id ON slots (queue_id, done, id);

CREATE INDEX ix_slots_reviewer_id ON slots (reviewer_id);

CREATE INDEX ix_judgment_values_measure_id ON judgment_values (measure_id);

CREATE TRIGGER judgments_no_delete BEFORE delete ON judgments BEGIN SELECT RAISE(ABORT, 'judgments is insert-only'); END;

CREATE TRIGGER judgment_values_no_update BEFORE update ON judgment_values BEGIN SELECT RAISE(ABORT, 'judgment_values is insert-only'); END;

CREATE TRIGGER judgment_values_no_delete BEFORE delete ON judgment_values BEGIN SELECT RAISE(ABORT, 'judgment_values is insert-only'); END;

CREATE TRIGGER rubrics_no_update BEFORE update ON rubrics BEGIN SELECT RAISE(ABORT, 'rubrics is insert-only'); END;

CREATE TRIGGER rubrics_no_delete BEFORE delete ON rubrics BEGIN SELECT RAISE(ABORT, 'rubrics is insert-only'); END;

CREATE INDEX ix_dataset_changes_dataset_id_version_id ON dataset_changes (dataset_id, version_id);

CREATE INDEX ix_jobs_run_id ON jobs (run_id);

CREATE INDEX ix_diagnoses_database ON diagnoses ("database");

CREATE INDEX ix_stream_records_run_id_logged_at ON stream_records (run_id, logged_at);

CREATE INDEX ix_studies_job_id ON studies (job_id);

CREATE INDEX ix_former_run_names_run_id ON former_run_names (run_id);

CREATE INDEX ix_judges_queue_id ON judges (queue_id);

CREATE INDEX ix_judge_verdicts_output_id ON judge_verdicts (output_id);

CREATE INDEX ix_judge_verdicts_rival_id ON judge_verdicts (rival_id);

CREATE INDEX ix_test_looks_queue_id ON test_looks (queue_id);

CREATE INDEX ix_adjudication_requests_item_id ON adjudication_requests (item_id);

CREATE INDEX ix_corpus_passages_corpus_id_file_document_page ON corpus_passages (corpus_id, file, document, page);

CREATE INDEX ix_corpus_passages_corpus_id_document_number ON corpus_passages (corpus_id, document, number);

CREATE INDEX ix_queue_items_output_id ON queue_items (output_id);

CREATE INDEX ix_queue_items_rival_id ON queue_items (rival_id);

CREATE INDEX ix_queues_rubric_id ON queues (rubric_id);

CREATE INDEX ix_datasets_corpus_id ON datasets (corpus_id);

CREATE INDEX ix_queued_cases_case_id ON queued_cases (case_id);

CREATE INDEX ix_queued_cases_writer_id ON queued_cases (writer_id);

CREATE UNIQUE INDEX ix_dataset_changes_token ON dataset_changes (token);

CREATE INDEX ix_reassignments_item_id ON reassignments (item_id);

CREATE INDEX ix_reassignments_assignee_id ON reassignments (assignee_id);

CREATE INDEX ix_reused_labels_source_id ON reused_labels (source_id);

CREATE INDEX ix_controls_item_id ON controls (item_id);

CREATE INDEX ix_handouts_reviewer_id ON handouts (reviewer_id);

CREATE INDEX ix_handouts_item_id ON handouts (item_id);

CREATE INDEX ix_control_labels_handout_id ON control_labels (handout_id);

CREATE INDEX ix_comment_themes_theme_id ON comment_themes (theme_id);

CREATE INDEX ix_fix_trials_database ON fix_trials ("database");

CREATE INDEX ix_packed_blocks_run_metric_id ON packed_blocks (run_metric_id);

CREATE INDEX ix_reply_subjects_subject ON reply_subjects (subject);

CREATE INDEX ix_retrievals_chunk_id ON retrievals (chunk_id);

CREATE INDEX ix_dataset_changes_case_id ON dataset_changes (case_id);

CREATE TRIGGER judgments_no_update BEFORE UPDATE ON judgments
        WHEN NOT (
            NEW.id IS OLD.id AND NEW.item_id IS OLD.item_id AND NEW.reviewer_id IS OLD.reviewer_id AND NEW.revision IS OLD.revision AND NEW.kind IS OLD.kind AND NEW.state IS OLD.state AND NEW.flagged IS OLD.flagged AND NEW.spans IS OLD.spans AND NEW.duration_ms IS OLD.duration_ms AND NEW.token IS OLD.token AND NEW.created_at IS OLD.created_at AND NEW.comment = '' AND EXISTS (
    SELECT 1 FROM cases
     WHERE substr(cases.key, 1, 7) = 'erased-' AND length(cases.key) = 39
       AND cases.id IN (
           SELECT o.case_id FROM queue_items i JOIN outputs o ON o.id IN (i.output_id, i.rival_id)
            WHERE i.id = OLD.item_id
            UNION ALL
           SELECT case_id FROM queued_cases WHERE item_id = OLD.item_id))
            AND json_type(NEW.answers) = 'object'
            AND NOT EXISTS (
                SELECT key, type, value FROM json_each(NEW.answers)
                EXCEPT SELECT key, type, value FROM json_each(OLD.answers))
            AND NOT EXISTS (
                SELECT key FROM json_each(OLD.answers)
                EXCEPT SELECT key FROM json_each(NEW.answers)
                EXCEPT SELECT json_extract(c.value, '$.name')
                         FROM queue_items i JOIN queues q ON q.id = i.queue_id
    JOIN rubrics r ON r.id = q.rubric_id, json_each(r.definition, '$.criteria') c
                        WHERE i.id = OLD.item_id AND json_extract(c.value, '$.type') = 'comment'))
        BEGIN SELECT RAISE(ABORT, 'judgments is insert-only'); END;

INSERT INTO alembic_version VALUES ('0029');

