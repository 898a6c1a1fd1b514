package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABackupRestoresWholeAndSweepsGoOn(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.serveCrowd(1)
	s.crawl()
	file, cut := filepath.Join(t.TempDir(), "record.dump"), filepath.Join(t.TempDir(), "cut.dump")
	s.run("backup", file)
	whole, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(cut, whole[:len(whole)-2000], 0o600))
	saved := map[string]string{}
	for _, table := range tables {
		saved[table] = s.run("export", table)
	}
	if p := s.start("restore", file); p.wait() != 2 || !strings.Contains(p.err.String(), "never overwritten") {
		t.Error("a restore over a record is not refused")
	}

	// Into a private Postgres. The file that is cut short must leave it empty for the whole one.
	s.env = append(s.env, "DATABASE_URL=", "MONITOR_DATA_DIR="+filepath.Join(t.TempDir(), "new data"))
	if exit := s.start("restore", cut).wait(); exit != 2 {
		t.Errorf("a backup that is cut short gave exit %d", exit)
	}
	s.run("restore", file)
	for table, want := range saved {
		if got := s.run("export", table); got != want || want == "" {
			t.Errorf("%s differs after the restore", table)
		}
	}
	s.serveCrowd(2)
	if sweep := s.crawl(); sweep.Changes != crowd {
		t.Errorf("the next sweep recorded %d changes, want %d", sweep.Changes, crowd)
	}
}
