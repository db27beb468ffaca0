"""Two analyses of clinicians' judgments. They return data; the application renders it."""
