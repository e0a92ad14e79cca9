"""Jobs, sites and heaters as orders and policies are shown them. Only cores change them."""
