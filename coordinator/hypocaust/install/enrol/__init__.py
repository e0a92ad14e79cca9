"""Enrolment: logins, certificates, the broker's files and a kit for each machine."""
