package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/table/progress"
)

func namesBackup(stmt *pg_query.CopyStmt) bool {
	return stmt.Relation.GetSchemaname() == "winnow" && stmt.Relation.GetRelname() == "backup"
}

// backup sends an archive of the whole store, which no transaction's snapshot or changes have a say in.
func (s *session) backup(ctx context.Context, stmt *pg_query.CopyStmt) (*result, error) {
	if err := s.rights().RequireSuperuser("back up the server"); err != nil {
		return nil, err
	}
	if stmt.IsFrom || stmt.Filename != "" || len(stmt.Attlist)+len(stmt.Options) > 0 {
		return nil, pgerr.Unsupported("this form of COPY for a backup").WithHint("Write %s.", backup.Statement)
	}
	if err := s.requireAlone("a backup"); err != nil {
		return nil, err
	}
	task := &progress.Task{Command: progress.Backup}
	defer s.showProgress(task)()
	out := s.client.CopyOut(ctx, true, 0)
	files, err := backup.Write(ctx, s.engine.db, out, task)
	if err != nil {
		return nil, err
	}
	s.engine.log.Info().Str("user", s.login.User).Int64("files", files).Int64("bytes", task.Bytes.Load()).Msg("sent a backup")
	return tagged(countedTag("COPY", files), out.Close())
}
