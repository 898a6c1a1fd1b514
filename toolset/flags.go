package toolset

type scanner struct{ earlier []Tool }

func (s *scanner) flag(_ pair, findings []finding) []finding { return findings }
