"""The steps of `bench`, `check` and `clean`, in order. Each step is the work of another package."""
