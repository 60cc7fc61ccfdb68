//! Names of people and companies, phone numbers and mail domains.
