"""Run cases on real libraries, each library in a process of its own."""
