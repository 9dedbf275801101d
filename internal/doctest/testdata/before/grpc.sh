openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=firn \
  -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
TOKEN=$(openssl rand -hex 16)
echo "$TOKEN" > tokens.txt
firn create orders --counter
firn serve
