"""Production monitoring: streams of an application's answers, feedback and drift."""
